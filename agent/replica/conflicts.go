package replica

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/engine"
)

// Conflict is one that has no copy. The engine lists those that have.
type Conflict struct {
	Path core.Path
	Kind oplog.ConflictKind
}

// Settle ends the conflicts that are listed for a path, by writing what is shown there.
func (r *Replica) Settle(ctx context.Context, path core.Path) error {
	return r.with(ctx, flushed, func(s *store) error {
		if refusal := r.barred(); refusal != nil {
			return refusal
		}
		commit, placed := api.Commit{ID: s.config.NewID()}, false
		for _, c := range s.ops.Conflicts() {
			switch node, _ := s.ops.Node(c.Node); {
			case c.Kind == oplog.ConflictContent || s.ops.Path(c.Node) != path:
			case c.Kind == oplog.ConflictOverlap:
				shown := node.Revision
				version := api.NewVersion{ID: s.config.NewID(), Manifest: shown.Manifest, ModTime: shown.ModTime, Exec: shown.Exec}
				commit.Ops = append(commit.Ops, api.Op{Kind: api.OpUpdate, Node: node.ID, Base: shown.Version, Version: version})
			case !placed:
				commit.Ops, placed = append(commit.Ops, api.Op{Kind: api.OpMove, Node: node.ID, From: node.Place, To: node.Place}), true
			}
		}
		if len(commit.Ops) == 0 {
			return engine.ErrNoConflict
		}
		return s.record(commit)
	})
}
