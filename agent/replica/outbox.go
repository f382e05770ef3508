package replica

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// Holds reports whether the outbox has a change to a path or to anything in it, or has moved a folder above it.
func (r *Replica) Holds(ctx context.Context, path core.Path) (holds bool, err error) {
	err = r.with(ctx, lazily, func(s *store) error {
		saved := map[core.NodeID]bool{}
		for _, u := range s.outbox {
			at := s.ops.Path(u.Node)
			holds = holds || names.IsWithin(at, path) || u.Kind == oplog.Move && names.IsWithin(path, at)
			saved[u.Node] = saved[u.Node] || u.Content != nil
		}
		for _, c := range s.ops.Conflicts() { // a save may show as a copy
			holds = holds || c.Kind == oplog.ConflictContent && saved[c.Of] && names.IsWithin(s.ops.Path(c.Node), path)
		}
		return nil
	})
	return holds, err
}
