package edits

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// draft is the base as the edits so far have left it.
type draft struct {
	base past.Snapshot
	// read is what the base has at each place that was asked for, which may be nil.
	read map[core.Place]*core.Node
	// changed has the nodes that were edited, with nil for those that are gone.
	changed map[core.NodeID]*core.Node
	// placed finds the others among them by folder and folded name.
	placed map[core.NodeID]map[string]*core.Node
}

func newDraft(base past.Snapshot) *draft {
	return &draft{
		base:    base,
		read:    map[core.Place]*core.Node{},
		changed: map[core.NodeID]*core.Node{},
		placed:  map[core.NodeID]map[string]*core.Node{},
	}
}

func (d *draft) put(n core.Node) {
	if d.placed[n.Parent] == nil {
		d.placed[n.Parent] = map[string]*core.Node{}
	}
	d.changed[n.ID], d.placed[n.Parent][names.Fold(n.Name)] = &n, &n
}

func (d *draft) remove(n core.Node) {
	d.changed[n.ID] = nil
	delete(d.placed[n.Parent], names.Fold(n.Name))
}

// prefetch reads the edits' paths a level at a time, so that round trips do not grow with their number.
func (d *draft) prefetch(ctx context.Context, edits []api.Edit) error {
	type descent struct {
		folder core.NodeID
		names  []string
	}
	var descents []descent
	for _, e := range edits {
		descents = append(descents, descent{d.base.Root().ID, e.Path.Names()}, descent{d.base.Root().ID, e.To.Names()})
	}
	for {
		if descents = slices.DeleteFunc(descents, func(at descent) bool { return len(at.names) == 0 }); len(descents) == 0 {
			return nil
		}
		places := make([]core.Place, len(descents))
		for i, at := range descents {
			places[i] = core.Place{Parent: at.folder, Name: at.names[0]}
		}
		if err := d.fetch(ctx, places...); err != nil {
			return err
		}
		for i, place := range places {
			if n := d.read[place]; n != nil {
				descents[i] = descent{n.ID, descents[i].names[1:]}
			} else {
				descents[i] = descent{}
			}
		}
	}
}

func (d *draft) fetch(ctx context.Context, places ...core.Place) error {
	var unread []core.Place
	for _, place := range places {
		if _, known := d.read[place]; !known {
			d.read[place], unread = nil, append(unread, place)
		}
	}
	named, err := d.base.Named(ctx, unread...)
	for place, n := range named {
		d.read[place] = &n
	}
	return err
}

// isNew reports whether an edit made a node. No commit has then given it a Seq.
func (d *draft) isNew(id core.NodeID) bool { return d.changed[id] != nil && d.changed[id].Seq == 0 }

// holder returns the node at a place, or nil.
func (d *draft) holder(ctx context.Context, place core.Place) (*core.Node, error) {
	if n := d.placed[place.Parent][names.Fold(place.Name)]; n != nil || d.isNew(place.Parent) {
		return n, nil
	}
	if err := d.fetch(ctx, place); err != nil || d.read[place] == nil {
		return nil, err
	}
	n := d.read[place]
	if _, left := d.changed[n.ID]; left {
		return nil, nil
	}
	return n, nil
}

// children visits what a folder holds. The visit may remove them.
func (d *draft) children(ctx context.Context, folder core.NodeID, visit func(core.Node) error) error {
	for _, key := range slices.Sorted(maps.Keys(d.placed[folder])) {
		if err := visit(*d.placed[folder][key]); err != nil {
			return err
		}
	}
	return d.base.Children(ctx, folder, "", core.MaxRecords, func(n core.Node) error {
		if _, left := d.changed[n.ID]; left {
			return nil
		}
		return visit(n)
	})
}

// spot is where a path leads.
type spot struct {
	core.Place
	above  []core.NodeID // the folders on the way
	holder *core.Node    // nil if it is free
}

func (d *draft) destination(ctx context.Context, path core.Path) (at spot, err error) {
	at.holder = new(d.base.Root().Node)
	for _, name := range path.Names() {
		if at.holder == nil || at.holder.Kind != core.KindDir {
			return spot{}, misfit{api.ConflictNoParent, path}
		}
		at.Place, at.above = core.Place{Parent: at.holder.ID, Name: name}, append(at.above, at.holder.ID)
		if at.holder, err = d.holder(ctx, at.Place); err != nil {
			return spot{}, err
		}
	}
	return at, nil
}

// subject returns the node that an edit is about, with a path to call it by.
func (d *draft) subject(ctx context.Context, e api.Edit) (past.Item, error) {
	if e.Node.IsZero() {
		at, err := d.destination(ctx, e.Path)
		if _, lost := errors.AsType[misfit](err); lost || err == nil && at.holder == nil {
			err = misfit{api.ConflictNoNode, e.Path}
		}
		if err != nil {
			return past.Item{}, err
		}
		return past.Item{Node: *at.holder, Path: e.Path}, nil
	}
	item, err := d.base.Node(ctx, e.Node)
	n, changed := d.changed[e.Node]
	switch {
	case api.CodeOf(err) == api.CodeNotFound, changed && n == nil:
		return past.Item{}, misfit{api.ConflictNoNode, item.Path}
	case changed:
		item.Node = *n
	}
	return item, err
}
