package retention

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

// prune drops the states that only thinned commits see, and empties the trash of what has expired.
func (p *Pass) prune(ctx context.Context, thinned spans) error {
	remover := func(count *int, remove func(context.Context, core.SpaceID, []core.StateKey) error) *batch[core.StateKey] {
		return &batch[core.StateKey]{count: count, write: func(keys []core.StateKey) error {
			if p.DryRun {
				p.spared = append(p.spared, keys...)
				return nil
			}
			return remove(ctx, p.Space, keys)
		}}
	}
	drops, purges := remover(&p.Counts.States, p.Lists.Store.DropStates), remover(&p.Counts.Purged, p.Lists.Store.PurgeNodes)
	folders := emptyFolders{children: map[core.NodeID]int{}}

	var state core.Node
	var hasPast bool // whether an earlier state of the same node is kept
	settle := func(next core.Node) error {
		defer func() { state, hasPast = next, hasPast && next.ID == state.ID }()
		switch {
		case state.ID.IsZero():
		case next.ID == state.ID && thinned.cover(state.Seq, next.Seq-1):
			return drops.add(state.StateKey())
		case next.ID == state.ID:
			hasPast = true
		case hasPast || !p.Policy.trashExpired(state, p.Now):
			folders.children[state.Parent]++
		case state.Kind == core.KindDir:
			folders.children[state.Parent]++
			folders.expired = append(folders.expired, folder{state.StateKey(), state.Parent})
		default:
			return purges.add(state.StateKey())
		}
		return nil
	}
	if err := p.Lists.History(ctx, p.Space, settle); err != nil {
		return err
	}
	if err := settle(core.Node{}); err != nil {
		return err
	}
	if err := drops.flush(); err != nil {
		return err
	}
	for _, key := range folders.innermostFirst() {
		if err := purges.add(key); err != nil {
			return err
		}
	}
	return purges.flush()
}

// emptyFolders finds the expired folders that no remaining node has as its parent.
type emptyFolders struct {
	expired  []folder
	children map[core.NodeID]int // of every folder, without the files that are purged
}

type folder struct {
	core.StateKey
	parent core.NodeID
}

// innermostFirst gives an order that can be cut short anywhere without leaving an orphan.
func (e emptyFolders) innermostFirst() (order []core.StateKey) {
	waiting := make(map[core.NodeID]folder, len(e.expired))
	for _, f := range e.expired {
		waiting[f.Node] = f
	}
	for _, first := range e.expired {
		for f, found := waiting[first.Node]; found && e.children[f.Node] == 0; f, found = waiting[f.parent] {
			order = append(order, f.StateKey)
			delete(waiting, f.Node)
			e.children[f.parent]--
		}
	}
	return order
}
