package oplog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

// Change is what a person or a script did to the tree as they knew it.
type Change struct {
	api.Op
	Size int64 // of the new version
	// Revision is what Base stood for, if the state no longer knows.
	Revision *Revision
}

// Author turns changes into ops.
type Author struct {
	Replica core.ReplicaID
	Name    string
	Now     time.Time
	// Deps is the frontier that the changes were made at, with the author's latest op.
	Deps []core.OpID
	// After is the highest counter that the author has ever used.
	After int64
	Texts Texts
	// Merges reports whether a file of that name is merged, if it is text.
	Merges func(name string) bool
	// Past, if set, puts the changes at an earlier version. It returns the ops that a node had
	// by then, in an order that they can be applied in, unless it has had none since.
	Past func(core.NodeID) (ops []Op, changed bool, err error)
	// Wrote, if set, is told the last op of each change in turn.
	Wrote func(core.OpID)
}

// ChangeError is a change that no op can express.
type ChangeError struct {
	Index  int
	Reason api.ConflictReason
}

func (e *ChangeError) Error() string {
	return fmt.Sprintf("change %d does not fit: %s", e.Index, e.Reason)
}

// Write returns the ops for changes, each of which sees those before it. It leaves the
// state, which must have been projected, as it is.
func (a Author) Write(state *State, changes []Change) ([]Op, error) {
	d := &draft{Author: a, source: state, State: newState(state.root), loaded: map[core.NodeID]bool{state.root: true, {}: true}}
	d.Deps = slices.Compact(slices.SortedFunc(slices.Values(a.Deps), core.OpID.Compare))
	d.Deps = slices.DeleteFunc(d.Deps, core.OpID.IsZero)
	for _, id := range d.Deps {
		d.After = max(d.After, id.Counter)
	}
	for i, change := range changes {
		d.index = i
		if err := d.load(change.Node, change.To.Parent); err != nil {
			return nil, err
		}
		if err := d.write(change); err != nil {
			return nil, err
		}
		if a.Wrote != nil {
			a.Wrote(core.OpID{Counter: d.After, Replica: a.Replica})
		}
	}
	return d.ops, d.err
}

// draft works on an excerpt of the state: the nodes that are changed, and all that their places depend on.
type draft struct {
	Author
	*State
	source *State
	loaded map[core.NodeID]bool
	index  int
	ops    []Op
	err    error
}

func (d *draft) load(ids ...core.NodeID) error {
	for ; len(ids) > 0; ids = ids[1:] {
		id := ids[0]
		if copied := d.source.copies[id]; copied != nil {
			id = copied.of.id
		}
		e := d.source.entries[id]
		if d.loaded[id] || e == nil {
			continue
		}
		d.loaded[id] = true
		h, err := d.headsThen(e)
		if err != nil {
			return err
		}
		for _, head := range h.places {
			ids = append(ids, head.to.Parent, head.prior.Parent)
		}
		if len(h.places) > 0 {
			d.add(h)
		}
	}
	d.project()
	return nil
}

func (d *draft) headsThen(e *entry) (heads, error) {
	if d.Past == nil {
		return e.heads, nil
	}
	ops, changed, err := d.Past(e.id)
	if err != nil || !changed {
		return e.heads, err
	}
	then := heads{id: e.id, dir: e.dir, born: e.born}
	for i := range ops {
		then.take(&ops[i])
	}
	return then, nil
}

// project goes on if texts cannot be merged. The file then shows its latest, as it does in the source.
func (d *draft) project() { _, _ = d.Project(d.Texts) }

func (d *draft) refuse(reason api.ConflictReason) error { return &ChangeError{d.index, reason} }

func (d *draft) write(c Change) error {
	if copied := d.copies[c.Node]; copied != nil && c.Kind == api.OpDelete && c.Base == copied.revision.Version {
		d.emit(Op{Kind: Drop, Node: copied.of.id, Contents: copied.revision.Heads})
		return d.err
	} else if copied != nil {
		d.makeReal(copied)
	}
	e := d.entries[c.Node]
	if folder := d.entries[c.To.Parent]; c.To != (core.Place{}) && c.To.Parent != d.root && (folder == nil || !folder.dir) {
		return d.refuse(api.ConflictNoParent)
	}
	switch {
	case e != nil && (c.Kind == api.OpMkdir && !e.dir || (c.Kind == api.OpCreate || c.Kind == api.OpUpdate) && e.dir):
		return d.refuse(api.ConflictWrongKind)
	case c.Kind == api.OpMkdir, c.Kind == api.OpCreate:
		d.create(c, e)
	case e == nil:
		return d.refuse(api.ConflictNoNode)
	case c.Kind == api.OpUpdate:
		d.update(c, e)
	case c.Kind == api.OpMove:
		d.settleAround(e)
		d.settleFolders(c.To.Parent)
		d.emit(Op{Kind: Move, Node: e.id, To: c.To, Prior: e.at, Places: e.placeIDs()})
	default:
		seen := d.revisionOf(c)
		d.settleAround(e)
		d.emit(Op{Kind: Delete, Node: e.id, To: e.at, Places: e.placeIDs(), Contents: seen.Heads})
	}
	return d.err
}

func (d *draft) next() core.OpID { return core.OpID{Counter: d.After + 1, Replica: d.Replica} }

func (d *draft) emit(op Op) {
	op.ID, op.Deps = d.next(), d.Deps
	if d.err = cmp.Or(d.err, op.check(), d.fits(&op)); d.err != nil {
		return
	}
	d.After, d.Deps, d.ops, d.loaded[op.Node] = op.ID.Counter, []core.OpID{op.ID}, append(d.ops, op), true
	d.apply(&op)
	d.project()
}

func (d *draft) content(c Change) *Content {
	v := c.Version
	return &Content{Version: v.ID, Manifest: v.Manifest, Size: c.Size, ModTime: v.ModTime, Exec: v.Exec, Author: d.Name, Time: min(max(d.Now.Unix(), 0), lastSecond)}
}

func (d *draft) create(c Change, e *entry) {
	d.settleFolders(c.To.Parent)
	op := Op{Kind: Create, Node: c.Node, Dir: c.Kind == api.OpMkdir, To: c.To}
	if !op.Dir {
		op.Content = d.content(c)
	}
	if e != nil {
		if op.Places = e.placeIDs(); !e.alive {
			op.Contents = idsOf(e.contents) // each was deleted by someone who saw it
		}
	}
	d.emit(op)
}

// revisionOf has no heads if Base is unknown, so that the change is concurrent with all.
func (d *draft) revisionOf(c Change) Revision {
	revision, known := d.Revision(c.Node, c.Base)
	if !known && c.Revision != nil {
		return *c.Revision
	}
	return revision
}

func (d *draft) update(c Change, e *entry) {
	base := d.revisionOf(c)
	op := Op{Kind: SetContent, Node: e.id, Contents: base.Heads, Content: d.content(c)}
	if base.Content != nil && d.Merges(e.at.Name) && max(base.Size, c.Size) <= weave.MaxBytes {
		if op.Content.Seed, op.Content.Weave = d.edit(base.Content, c.Version.Manifest); !op.Content.Seed.IsZero() {
			op.Kind = EditText
		}
	}
	d.emit(op)
}

// edit returns no seed if the save cannot be told as lines. It then replaces the file as a whole.
func (d *draft) edit(base *Content, saved core.BlobID) (seed core.BlobID, edited weave.Weave) {
	after, err := d.Texts.Read(saved)
	if err != nil || !weave.IsText(after) {
		return seed, nil
	}
	before, err := d.Texts.Read(base.Manifest)
	if err != nil || !weave.IsText(before) {
		return seed, nil
	}
	if text, err := (weave.Text{Weave: base.Weave, Data: before}).Edit(after, d.next()); err == nil && !base.Seed.IsZero() && len(text.Weave) <= MaxRuns {
		return base.Seed, text.Weave
	}
	if text, err := weave.Seed(before).Edit(after, d.next()); err == nil && len(text.Weave) <= MaxRuns {
		return base.Manifest, text.Weave
	}
	return seed, nil
}

// settleAround writes down what would otherwise move or vanish along with a node's own change.
func (d *draft) settleAround(e *entry) {
	for _, copied := range e.copies {
		d.makeReal(copied)
	}
	d.settleFolders(e.at.Parent)
}

// settleFolders gives each folder on the way up that is only revived, or has fallen back, its place for good.
func (d *draft) settleFolders(id core.NodeID) {
	var unsettled []Op
	for e := d.entries[id]; e != nil; e = d.entries[e.at.Parent] {
		if _, fell := d.fallen[e]; fell || e.winner().deletes {
			unsettled = append(unsettled, Op{Kind: Move, Node: e.id, To: e.at, Prior: e.at, Places: e.placeIDs()})
		}
	}
	for _, op := range slices.Backward(unsettled) {
		d.emit(op)
	}
}

// makeReal turns a conflict copy into a node with the same ID, name and version.
func (d *draft) makeReal(copied *item) {
	name := cmp.Or(d.source.copies[copied.id], copied).name // the excerpt lacks its neighbours
	content := *copied.revision.Content
	content.Seed, content.Weave = core.BlobID{}, nil
	d.emit(Op{Kind: Create, Node: copied.id, To: core.Place{Parent: copied.want.Parent, Name: name}, Content: &content})
	d.emit(Op{Kind: Drop, Node: copied.of.id, Contents: copied.revision.Heads})
}
