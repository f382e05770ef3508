package oplog

import (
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
	// The ops are then those of a replica at that version, but for some that would only
	// write down where a revived folder, or one of two nodes with the same name, shows.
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
	d := newDraft(a, state)
	for i, change := range changes {
		d.index = i
		if d.write(change); d.err != nil {
			return nil, d.err
		}
		if a.Wrote != nil {
			a.Wrote(core.OpID{Counter: d.After, Replica: a.Replica})
		}
	}
	return d.ops, nil
}

func (d *draft) refuse(reason api.ConflictReason) {
	if d.err == nil {
		d.err = &ChangeError{d.index, reason}
	}
}

func (d *draft) write(c Change) {
	d.load(c.Node, c.To.Parent)
	creates := c.Kind == api.OpMkdir || c.Kind == api.OpCreate
	if d.Past != nil && !creates && d.entries[c.Node] == nil && d.copies[c.Node] == nil {
		d.loadFormerCopy(c.Node)
	}
	if copied := d.copyNamed(c.Node); copied != nil {
		deletes := c.Kind == api.OpDelete && c.Base == copied.revision.Version
		if d.dropCopy(copied, !deletes); deletes {
			return
		}
	}
	switch e, folder := d.entries[c.Node], d.entries[c.To.Parent]; {
	case (creates || c.Kind == api.OpMove) && c.To.Parent != d.root && (folder == nil || !folder.dir):
		d.refuse(api.ConflictNoParent)
	case e != nil && (c.Kind == api.OpMkdir && !e.dir || (c.Kind == api.OpCreate || c.Kind == api.OpUpdate) && e.dir):
		d.refuse(api.ConflictWrongKind)
	case creates:
		d.create(c, e)
	case e == nil:
		d.refuse(api.ConflictNoNode)
	case c.Kind == api.OpUpdate:
		d.update(c, e)
	case c.Kind == api.OpMove:
		d.settleToLeave(e, c.To)
		d.settleFolders(c.To.Parent)
		d.emit(e.moveTo(c.To))
	case c.Kind == api.OpDelete:
		d.remove(c, e)
	default:
		d.err = invalid("%.40q is no kind of change", c.Kind)
	}
}

// copyNamed also finds a conflict copy that an earlier change has absorbed, by giving the original its bytes.
func (d *draft) copyNamed(id core.NodeID) *item {
	shown := d.source.copies[id]
	if d.copies[id] != nil || shown == nil || d.entries[id] != nil || d.entries[shown.of.id] == nil {
		return d.copies[id]
	}
	absorbed := *shown
	absorbed.of = d.entries[shown.of.id]
	return &absorbed
}

func (d *draft) remove(c Change, e *entry) {
	seen := d.revisionOf(c).Heads
	if !e.alive {
		seen = idsOf(e.contents) // or superseding the delete that saw them would bring them back
	}
	d.settleToLeave(e, core.Place{})
	d.emit(Op{Kind: Delete, Node: e.id, To: e.at, Places: e.placeIDs(), Contents: seen})
}

func (d *draft) content(c Change) *Content {
	v := c.Version
	return &Content{Version: v.ID, Manifest: v.Manifest, Size: c.Size, ModTime: v.ModTime, Exec: v.Exec, Author: d.Name, Time: min(max(d.Now.Unix(), 0), lastSecond)}
}

func (d *draft) create(c Change, e *entry) {
	if e != nil {
		d.settleToLeave(e, c.To)
	}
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
	d.follow(base.Heads)
	op := Op{Kind: SetContent, Node: e.id, Contents: base.Heads, Content: d.content(c)}
	if base.Content != nil && d.Merges(e.at.Name) && max(base.Size, c.Size) <= weave.MaxBytes {
		if seed, edited := d.edit(base.Content, c.Version.Manifest); !seed.IsZero() && !e.wouldAbsorbCopy(base, seed) {
			op.Kind, op.Content.Seed, op.Content.Weave = EditText, seed, edited
		}
	}
	d.emit(op)
}

// wouldAbsorbCopy reports whether a save of the file as it shows would merge with one of its copies.
func (e *entry) wouldAbsorbCopy(base Revision, seed core.BlobID) bool {
	return e.item != nil && e.item.revision.Version == base.Version && seed != base.Seed &&
		slices.ContainsFunc(e.contents, func(head contentHead) bool { return head.Seed == seed && !slices.Contains(base.Heads, head.op) })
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
