package memfs

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

func (f *Fs) create(path core.Path, typ core.EntryType) (*node, error) {
	if path == "" {
		return nil, fs.ErrExist
	}
	at, err := f.locate(path)
	if err != nil {
		return nil, err
	}
	if at.occupant() != nil {
		return nil, fs.ErrExist
	}
	if err := at.parent.checkDir(mayWrite); err != nil {
		return nil, err
	}
	n := f.newNode(at.parent.volume, typ)
	f.apply(move{n, at})
	return n, nil
}

// writableFile returns the file at path, made if need be, if it can grow to size.
func (f *Fs) writableFile(path core.Path, rights fs.FileMode, size int64) (*node, error) {
	n, err := f.find(path)
	if errors.Is(err, fs.ErrNotExist) {
		if at, err := f.locate(path); err == nil && !at.parent.volume.fits(size) {
			return nil, core.ErrNoSpace
		}
		return f.create(path, core.TypeFile)
	}
	if err != nil {
		return nil, err
	}
	return n, n.checkFile(rights)
}

func (f *Fs) remove(n *node) error {
	if err := f.checkMovable(n); err != nil {
		return err
	}
	if len(n.children) > 0 {
		return core.ErrNotEmpty
	}
	f.apply(move{node: n})
	return nil
}

// checkMovable says why a node cannot leave its place.
func (f *Fs) checkMovable(n *node) error {
	holds := func(h *handle) bool { return h.by == byUser && n.contains(h.node) }
	switch {
	case n.parent == nil:
		return fs.ErrInvalid
	case n.mounted != nil, f.opts.BlockInUse && slices.ContainsFunc(f.handles, holds):
		return core.ErrInUse
	default:
		return n.parent.checkDir(mayWrite)
	}
}

// targetRule is what a rename does with an entry that is at its destination.
type targetRule uint8

const (
	keepTarget targetRule = iota
	replaceTarget
	swapTarget
)

func (f *Fs) rename(fromPath, toPath core.Path, rule targetRule) error {
	from, err := f.locate(fromPath)
	if err != nil {
		return err
	}
	to, err := f.locate(toPath)
	if err != nil {
		return err
	}
	source, target := from.occupant(), to.occupant()
	if source != nil && target == source && rule != swapTarget && source.name != to.name {
		target = nil // only the case changes
	}
	switch {
	case from.parent.volume != to.parent.volume:
		return core.ErrOtherVolume
	case source == nil, target == nil && rule == swapTarget:
		return fs.ErrNotExist
	case target != nil && rule == keepTarget:
		return fs.ErrExist
	case target == source:
		return nil
	case source.contains(to.parent), target != nil && target.contains(source):
		return fs.ErrInvalid
	}
	if err := f.checkMovable(source); err != nil {
		return err
	}
	if target != nil {
		return f.displace(source, target, to, rule)
	}
	if err := to.parent.checkDir(mayWrite); err != nil {
		return err
	}
	f.apply(move{source, to})
	return nil
}

func (f *Fs) displace(source, target *node, to place, rule targetRule) error {
	switch err := f.checkMovable(target); {
	case err != nil:
		return err
	case rule == swapTarget:
		f.apply(move{source, target.place}, move{target, source.place})
	case source.typ == core.TypeDir && target.typ != core.TypeDir:
		return core.ErrNotDir
	case source.typ != core.TypeDir && target.typ == core.TypeDir:
		return core.ErrNotFile
	case len(target.children) > 0:
		return core.ErrNotEmpty
	default:
		f.apply(move{source, to}, move{node: target})
	}
	return nil
}

// move puts a node in a place. Making and removing are moves from and to nowhere.
type move struct {
	node *node
	to   place
}

// operation is up to two moves that happen as one.
type operation [2]move

// perform carries out the operation, and returns the one that undoes it.
func (op operation) perform() (undo operation) {
	for i, m := range op {
		if m.node != nil {
			undo[i] = move{m.node, m.node.place}
			m.node.detach()
		}
	}
	for _, m := range op {
		if m.node != nil {
			m.node.attach(m.to)
		}
	}
	return undo
}

// apply carries out moves on one volume as one operation, and journals it.
func (f *Fs) apply(moves ...move) {
	var op operation
	copy(op[:], moves)
	for _, m := range moves {
		f.hint(m.node, core.HintChanged)
	}
	undo, volume, now := op.perform(), moves[0].node.volume, f.now()
	volume.journal = append(volume.journal, undo)
	for i, m := range moves {
		for _, dir := range [...]*node{undo[i].to.parent, m.to.parent} {
			if dir != nil {
				dir.lastOp, dir.modTime = volume.committed+len(volume.journal), now
				f.stamp(dir, now)
			}
		}
		f.stamp(m.node, now)
		f.hint(m.node, core.HintAppeared)
		f.releaseIfUnused(m.node)
	}
}
