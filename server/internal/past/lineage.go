package past

import (
	"cmp"
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// Lineage lists what has happened to a file or folder up to a version, under whatever names.
func (r Reader) Lineage(ctx context.Context, q Query) (lineage api.Lineage, err error) {
	s, c, err := r.begin(ctx, "history", q)
	if err != nil {
		return lineage, err
	}
	defer func() { err = s.Vouch(ctx, err) }()
	if c.After.Node = cmp.Or(c.After.Node, q.Node); c.After.Node.IsZero() {
		if c.After.Node, err = s.findEvenDeleted(ctx, q.Path); err != nil {
			return lineage, err
		}
	}
	states, err := r.store.NodeHistory(ctx, r.space.ID, c.After.Node)
	if err != nil {
		return lineage, err
	}
	if len(states) == 0 {
		return lineage, noNode(c.After.Node)
	}
	// One more is what the page's oldest is compared with.
	kept, err := r.keptStates(ctx, states, min(cmp.Or(c.After.Seq, s.seq), s.seq), q.Limit+1)
	if err != nil {
		return lineage, err
	}
	lineage = api.Lineage{Listing: api.Listing{Version: s.Version}, Node: c.After.Node}
	if len(kept) > q.Limit {
		c.After.Seq = kept[q.Limit].shownAt.Seq
		lineage.Next = c.String()
	} else {
		kept = append(kept, keptState{})
	}
	saves, err := r.unshownSaves(ctx, states, s.seq)
	if err != nil {
		return lineage, err
	}
	lineage.Entries, err = r.events(ctx, kept, saves)
	return lineage, err
}

// findEvenDeleted looks in the trash too, if the version is the newest.
func (s Snapshot) findEvenDeleted(ctx context.Context, path core.Path) (core.NodeID, error) {
	if path == "" {
		return core.NodeID{}, api.Errorf(api.CodeInvalid, "a history needs the path or the node of a file or folder")
	}
	item, err := s.Find(ctx, path)
	if api.CodeOf(err) != api.CodeNotFound || s.seq < s.r.space.Head.Seq {
		return item.ID, err
	}
	found, err := s.r.Lookup(ctx, path)
	return found.Node, err
}

// keptState is a state with the commit that made it, and a kept one that shows it.
type keptState struct {
	Item
	madeBy, shownAt core.CommitRecord
}

// keptStates returns the newest count of the states that a kept commit up to last shows.
func (r Reader) keptStates(ctx context.Context, newestFirst []core.Node, last int64, count int) (kept []keptState, err error) {
	for _, n := range newestFirst {
		if n.Seq > last || len(kept) == count {
			continue
		}
		var state keptState
		if state.madeBy, err = r.commit(ctx, n.Seq); err != nil {
			return nil, err
		}
		if state.madeBy.Device, err = r.deviceOf(ctx, n, state.madeBy); err != nil {
			return nil, err
		}
		if state.shownAt = state.madeBy; state.madeBy.Thinned {
			if state.shownAt, err = r.lastKept(ctx, n.Seq, last); err != nil {
				return nil, err
			}
		}
		if last = n.Seq - 1; state.shownAt.Seq == 0 {
			continue // It is about to be dropped.
		}
		items, err := r.snapshot(state.shownAt).items(ctx, []core.Node{n})
		if err != nil {
			return nil, err
		}
		state.Item = items[0]
		kept = append(kept, state)
	}
	return kept, nil
}

// deviceOf returns the device that gave a node a state. In a live space, several share a commit.
func (r Reader) deviceOf(ctx context.Context, n core.Node, madeBy core.CommitRecord) (core.DeviceID, error) {
	if !r.space.Live() {
		return madeBy.Device, nil
	}
	ops, err := r.store.NodeOps(ctx, r.space.ID, n.ID, core.AfterOps(n.Seq-1), 1)
	if err != nil || len(ops) == 0 || ops[0].Seq != n.Seq { // The ops of other nodes have done it.
		return madeBy.Device, err
	}
	return ops[0].Device, nil
}

// events compares each state but the last with the one that follows it in the list.
func (r Reader) events(ctx context.Context, kept []keptState, saves map[int64][]core.Node) ([]api.Event, error) {
	events, devices := make([]api.Event, len(kept)-1), map[core.DeviceID]string{}
	for _, state := range kept[:len(events)] {
		devices[state.madeBy.Device] = ""
	}
	if err := r.nameDevices(ctx, devices); err != nil {
		return nil, err
	}
	for i, state := range kept[:len(events)] {
		event := api.Event{
			Difference: differenceOf(kept[i+1].Item, state.Item),
			Version:    r.versionOf(state.madeBy), Time: state.madeBy.Time, Device: devices[state.madeBy.Device],
		}
		if event.Change = cmp.Or(event.Change, api.Modified); state.Deleted {
			event.Change, event.Entry = api.Deleted, state.entry()
		}
		if kept[i+1].ID.IsZero() && !state.Deleted && !state.Version.Previous.IsZero() {
			event.Change = api.Modified // It is only the oldest that is kept.
		}
		if state.madeBy.Thinned {
			event.ReadAt = r.versionOf(state.shownAt)
		}
		if unshown := saves[state.Seq]; len(unshown) > 0 {
			var err error
			if event.Saves, err = r.describeVersions(ctx, unshown); err != nil {
				return nil, err
			}
		}
		events[i] = event
	}
	return events, nil
}
