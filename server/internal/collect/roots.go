package collect

import (
	"context"
	"math"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/live"
	"github.com/craft-cloud/craft-cloud/server/internal/retention"
)

// eachRoot names every manifest that the space needs, with repeats.
func (s *space) eachRoot(ctx context.Context, history *retention.Pass, use func(core.BlobID)) error {
	var trashed []core.NodeID
	err := s.lists.History(ctx, s.id, func(state core.Node) error {
		if !history.WouldRemove(state) {
			if use(state.Version.Manifest); state.Deleted && s.live {
				trashed = append(trashed, state.ID)
			}
		}
		return nil
	})
	if err != nil || !s.live {
		return err
	}
	if err := s.eachSave(ctx, history, use); err != nil {
		return err
	}
	return s.eachHead(ctx, trashed, use)
}

// eachSave names what the ops of kept commits brought, which the tree may never have shown.
func (s *space) eachSave(ctx context.Context, history *retention.Pass, use func(core.BlobID)) error {
	for after := (core.OpCursor{}); ; {
		if next := history.NextKept(after.Seq); next > after.Seq {
			after = core.OpCursor{Seq: next - 1, Index: math.MaxInt32}
		}
		page, err := s.meta.ListOps(ctx, s.id, after, core.MaxRecords)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, op := range page {
			if after = op.Cursor(); history.NextKept(op.Seq) == op.Seq {
				use(op.Manifest)
			}
		}
		s.advance(ctx, len(page))
	}
}

// eachHead names what later merges may read, also of trashed files that an op may yet revive,
// and the base. One that is damaged is let go: no agent could repair it, and the log stands in for it.
func (s *space) eachHead(ctx context.Context, trashed []core.NodeID, use func(core.BlobID)) error {
	now, err := s.meta.Space(ctx, s.id)
	if err != nil || !now.Live() {
		return err
	}
	if intact, err := live.HasBase(ctx, s.blobs, now); err != nil {
		return err
	} else if intact {
		use(now.Base.Manifest)
	}
	replica, err := live.LoadHead(ctx, s.meta, s.blobs, now)
	if err != nil {
		return err
	}
	for manifest := range replica.Manifests() {
		use(manifest)
	}
	for _, node := range trashed {
		_, heads := replica.Heads(node)
		for _, manifest := range heads {
			use(manifest)
		}
	}
	return nil
}
