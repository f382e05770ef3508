package collect

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/live"
	"github.com/craft-cloud/craft-cloud/server/internal/retention"
)

// eachRoot names every manifest that the space needs, with repeats.
func (s *space) eachRoot(ctx context.Context, history *retention.Pass, use func(core.BlobID)) error {
	if s.live {
		return s.eachLiveRoot(ctx, history, use)
	}
	return s.eachState(ctx, history, func(state core.Node) { use(state.Version.Manifest) })
}

// eachState lists the history, as it would be by now if this were no dry run.
func (s *space) eachState(ctx context.Context, history *retention.Pass, use func(core.Node)) error {
	return s.lists.History(ctx, s.id, func(state core.Node) error {
		if !history.WouldRemove(state) {
			use(state)
		}
		return nil
	})
}

// eachLiveRoot also names what later merges may read, even of trashed files, which an op may yet revive.
// It loads the heads before it lists the trash: a delete claims nothing, so in the other
// order a file that is deleted in between would be in neither.
func (s *space) eachLiveRoot(ctx context.Context, history *retention.Pass, use func(core.BlobID)) error {
	now, err := s.meta.Space(ctx, s.id)
	if err != nil || !now.Live() { // A space that has been removed needs nothing.
		return err
	}
	// A damaged base is let go: no agent could repair it, and the log stands in for it.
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
	err = s.eachState(ctx, history, func(state core.Node) {
		if use(state.Version.Manifest); state.Deleted {
			_, heads := replica.Heads(state.ID)
			for _, manifest := range heads {
				use(manifest)
			}
		}
	})
	if err != nil {
		return err
	}
	return s.eachSave(ctx, history, use)
}

// eachSave names what the ops of kept commits brought, which the tree may never have shown.
func (s *space) eachSave(ctx context.Context, history *retention.Pass, use func(core.BlobID)) error {
	for after := (core.OpCursor{}); ; {
		if next := history.NextKept(after.Seq); next > after.Seq {
			after = core.AfterOps(next - 1)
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
