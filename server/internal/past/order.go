package past

import (
	"cmp"
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

func compareCursors(a, b core.Cursor) int {
	return cmp.Or(cmp.Compare(a.Seq, b.Seq), a.Node.Compare(b.Node))
}

// statesAfter returns the version's first count states that follow a cursor, deleted ones too.
// A store lists only present states, so it also reads every node that has changed since. It
// reads those last, as a commit can move a node only towards them.
func (s Snapshot) statesAfter(ctx context.Context, after core.Cursor, count int) (states []core.Node, _ error) {
	for query := (core.NodeQuery{After: after, Deleted: true}); len(states) < count; query.After = states[len(states)-1].Cursor() {
		query.Limit = min(count-len(states), core.MaxRecords)
		page, err := s.r.store.ListNodes(ctx, s.r.space.ID, query)
		if err != nil {
			return nil, err
		}
		unchanged := slices.DeleteFunc(page.Nodes, func(n core.Node) bool { return n.Seq > s.seq })
		if states = append(states, unchanged...); len(unchanged) < query.Limit {
			break
		}
	}
	err := s.r.scan(ctx, changedAfter(s.seq), func(page []core.Node) error {
		then, err := s.r.statesAt(ctx, s.seq, page)
		states = append(states, slices.DeleteFunc(then, func(n core.Node) bool { return compareCursors(n.Cursor(), after) <= 0 })...)
		if len(states) > 2*count {
			states = firstStates(states, count)
		}
		return err
	})
	return firstStates(states, count), err
}

func firstStates(states []core.Node, count int) []core.Node {
	slices.SortFunc(states, func(a, b core.Node) int { return compareCursors(a.Cursor(), b.Cursor()) })
	states = slices.CompactFunc(states, func(a, b core.Node) bool { return a.ID == b.ID })
	return states[:min(len(states), count)]
}
