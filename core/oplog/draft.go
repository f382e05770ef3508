package oplog

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// draft works on an excerpt of the state: the nodes that are changed, and all that their places and names depend on.
type draft struct {
	Author
	*State
	source *State
	loaded map[core.NodeID]bool
	index  int // of the change
	ops    []Op
	err    error // the first, after which it emits nothing
}

func newDraft(a Author, source *State) *draft {
	d := &draft{Author: a, source: source, State: newState(source.root), loaded: map[core.NodeID]bool{source.root: true, {}: true}}
	d.Deps = slices.DeleteFunc(sorted(a.Deps), core.OpID.IsZero)
	d.follow(d.Deps)
	return d
}

// follow makes sure that the next op is later than these.
func (d *draft) follow(ids []core.OpID) {
	for _, id := range ids {
		d.After = max(d.After, id.Counter)
	}
}

func (d *draft) next() core.OpID { return core.OpID{Counter: d.After + 1, Replica: d.Replica} }

func (d *draft) emit(op Op) {
	d.follow(op.needs())
	op.ID, op.Deps = d.next(), d.Deps
	if d.err = cmp.Or(d.err, op.check(), d.fits(&op)); d.err != nil {
		return
	}
	d.After, d.Deps, d.ops, d.loaded[op.Node] = op.ID.Counter, []core.OpID{op.ID}, append(d.ops, op), true
	d.apply(&op)
	if op.Kind == Move {
		d.entries[op.Node].revivedElsewhere = false
	}
	d.load(d.project()...)
}

func (d *draft) load(ids ...core.NodeID) {
	for d.addWithFolders(ids) {
		ids = d.project()
	}
}

// project returns the nodes that the source says could have the IDs or names of those that have changed.
// It goes on if texts cannot be merged. The file then shows its latest, as it does in the source.
func (d *draft) project() (others []core.NodeID) {
	changed, _ := d.Project(d.Texts)
	for _, id := range changed {
		it := d.item(id)
		if it == nil {
			continue
		}
		others = append(others, id)
		for _, name := range it.tried {
			if claims := d.source.naming.claims[it.slot(name)]; len(claims) > 0 {
				others = append(others, claims[0].id)
			}
		}
	}
	return others
}

func (d *draft) addWithFolders(ids []core.NodeID) (added bool) {
	for ids = slices.Clip(ids); len(ids) > 0 && d.err == nil; ids = ids[1:] {
		id := ids[0]
		if copied := d.source.copies[id]; copied != nil {
			id = copied.of.id
		}
		e := d.source.entries[id]
		if d.loaded[id] || e == nil {
			continue
		}
		d.loaded[id] = true
		var h heads
		if h, d.err = d.headsThen(e); len(h.places) == 0 {
			continue
		}
		for _, head := range h.places {
			ids = append(ids, head.to.Parent, head.prior.Parent)
		}
		d.add(h).revivedElsewhere, added = d.Past == nil && e.alive && !e.standsAlone(), true
	}
	return added
}

func (d *draft) headsThen(e *entry) (then heads, err error) {
	if d.Past == nil {
		return e.heads, nil
	}
	ops, changed, err := d.Past(e.id)
	if err != nil || !changed {
		return e.heads, err
	}
	then = heads{id: e.id, dir: e.dir}
	for i := range ops {
		then.take(&ops[i])
	}
	return then, nil
}

// loadFormerCopy looks for the file that had a conflict copy at the earlier version and has it no more.
// That is the one search of all nodes that a change can cost.
func (d *draft) loadFormerCopy(id core.NodeID) {
	for original := range d.source.entries {
		if mayBeCopyOf(id, original) {
			d.load(original)
		}
	}
}
