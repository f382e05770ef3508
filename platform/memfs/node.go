package memfs

import (
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// node is a file, folder or link.
type node struct {
	place
	state
	id     core.FileID
	typ    core.EntryType
	volume *Volume

	children []*node // of a folder, by key
	lastOp   int     // a folder's entries are durable once this many operations are
	mounted  *Volume // on this folder
	target   string  // of a link
	flushed  state   // of a file
	dirty    bool    // state differs from flushed
	ownsData bool    // data is not shared with flushed
	drafted  bool    // written as a draft since it was flushed
}

// place is where a node is. The zero place is nowhere: deleted, or a volume's root.
type place struct {
	parent *node
	name   string
	key    string // the name, folded if case folds
}

// state is what flushing a file saves.
type state struct {
	data                []byte
	perm                fs.FileMode
	modTime, changeTime int64
}

const (
	mayRead  fs.FileMode = 0o400
	mayWrite fs.FileMode = 0o200
	mayEnter fs.FileMode = 0o100
)

func (n *node) checkDir(rights fs.FileMode) error {
	return n.check(core.TypeDir, core.ErrNotDir, rights)
}

func (n *node) checkFile(rights fs.FileMode) error {
	return n.check(core.TypeFile, core.ErrNotFile, rights)
}

func (n *node) check(typ core.EntryType, otherType error, rights fs.FileMode) error {
	switch {
	case n.typ != typ:
		return otherType
	case n.perm&rights != rights:
		return fs.ErrPermission
	default:
		return nil
	}
}

// visible returns what covers n, if a volume is mounted on it, or else n.
func (n *node) visible() *node {
	if n.mounted != nil {
		return n.mounted.root
	}
	return n
}

// above returns the folder that holds n, or the one that n is mounted on.
func (n *node) above() *node {
	if n == n.volume.root {
		return n.volume.mountPoint
	}
	return n.parent
}

// contains reports whether other is n or is below it.
func (n *node) contains(other *node) bool {
	for other != nil && other != n {
		other = other.above()
	}
	return other == n
}

func (n *node) stat() core.Stat {
	v, lacks := n.visible(), n.volume.fs.opts.Lacks
	perm := v.perm
	if v.typ == core.TypeFile && lacks&core.LacksExec != 0 {
		perm &^= 0o111
	}
	changed := v.changeTime
	if n.volume.fs.opts.NoChangeTime {
		changed = v.modTime
	}
	return core.Stat{
		ID: v.id, Type: v.typ, Perm: perm, Mount: v != n, Lacks: lacks,
		Size: int64(len(v.data)), ModTime: v.modTime, ChangeTime: changed,
	}
}

// each visits n and all below it on the same volume, in order.
func (n *node) each(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.each(visit)
	}
}

func (p place) index() (int, bool) {
	return slices.BinarySearchFunc(p.parent.children, p.key, func(n *node, key string) int {
		return strings.Compare(n.key, key)
	})
}

// occupant returns the node at p, or nil.
func (p place) occupant() *node {
	if i, taken := p.index(); taken {
		return p.parent.children[i]
	}
	return nil
}

func (n *node) detach() {
	if n.parent != nil {
		i, _ := n.index()
		n.parent.children = slices.Delete(n.parent.children, i, i+1)
	}
}

func (n *node) attach(at place) {
	if n.place = at; at.parent != nil {
		i, _ := at.index()
		at.parent.children = slices.Insert(at.parent.children, i, n)
	}
}

func (f *Fs) root() *node { return f.volumes[0].root }

// find returns the entry at path. For a mount point, that is the covered folder.
func (f *Fs) find(path core.Path) (*node, error) {
	if path == "" {
		return f.root(), nil
	}
	at, err := f.locate(path)
	if err != nil {
		return nil, err
	}
	if n := at.occupant(); n != nil {
		return n, nil
	}
	return nil, fs.ErrNotExist
}

// locate returns the place that path names, whether or not it is taken.
func (f *Fs) locate(path core.Path) (place, error) {
	if !valid(path) {
		return place{}, fs.ErrInvalid
	}
	var at place
	for name := range strings.SplitSeq(string(path), "/") {
		dir := f.root()
		if at.parent != nil {
			if dir = at.occupant(); dir == nil {
				return place{}, fs.ErrNotExist
			}
		}
		at = place{parent: dir.visible(), name: name, key: name}
		if err := at.parent.checkDir(mayEnter); err != nil {
			return place{}, err
		}
		if f.opts.FoldCase {
			at.name, at.key = norm.NFC.String(name), names.Fold(name)
		}
	}
	return at, nil
}

func valid(path core.Path) bool {
	for name := range strings.SplitSeq(string(path), "/") {
		if name == "" || name == "." || name == ".." || len(name) > names.MaxBytes || strings.ContainsRune(name, 0) {
			return false
		}
	}
	return true
}
