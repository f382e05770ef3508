package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/live"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

// checkLog replays a live space's whole log, and names the saves in it that are needed
// and cannot be read, unless the space's history has named them.
func (s *space) checkLog(ctx context.Context, named []File) error {
	s.meter.Begin("Checking the log of "+s.title(), 0, progress.Records)
	lost, err := s.lostSaves(ctx)
	if err != nil || len(lost) == 0 {
		return err
	}
	// The blobs of a save that has been replaced and thinned since are rightly gone.
	still, err := s.lostSaves(ctx)
	if err != nil {
		return err
	}
	wanted := map[core.VersionID]bool{}
	for _, save := range still {
		wanted[save.Version.ID] = true
	}
	for _, file := range named {
		delete(wanted, file.Version)
	}
	for some := range slices.Chunk(slices.DeleteFunc(lost, func(save core.Node) bool { return !wanted[save.Version.ID] }), core.MaxRecords) {
		if err := s.name(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

// lostSaves looks at those that a kept commit brought, or that a later merge may read.
func (s *space) lostSaves(ctx context.Context) (lost []core.Node, _ error) {
	space, err := s.meta.Space(ctx, s.id)
	if err != nil || !space.Live() {
		return nil, err
	}
	space.Base = core.Base{} // The log must do without it.
	replica, err := live.LoadHead(ctx, s.meta, blobs.New(s.meta, s.backend, s.mark), space)
	if err != nil {
		return nil, err
	}
	heads := map[core.BlobID]bool{}
	for manifest := range replica.Manifests() {
		if s.isDoubtful(manifest) {
			heads[manifest] = true
		}
	}
	var commits []core.CommitRecord // from the one that the log has reached
	lists := paged.Reader{Store: s.meta, Read: func(records int) { s.meter.Advance(int64(records)) }}
	err = lists.Ops(ctx, s.id, func(logged core.LoggedOp) (err error) {
		if logged.Manifest.IsZero() || !s.isDoubtful(logged.Manifest) {
			return nil
		}
		for len(commits) > 0 && commits[0].Seq < logged.Seq {
			commits = commits[1:]
		}
		if len(commits) == 0 {
			if commits, err = s.meta.ListCommits(ctx, s.id, logged.Seq-1, core.MaxRecords); err != nil || len(commits) == 0 {
				return err
			}
		}
		if commits[0].Thinned && !heads[logged.Manifest] {
			return nil
		}
		op, err := oplog.Decode(logged.Data)
		if err != nil || op.Content == nil {
			return fmt.Errorf("op %d of commit %d in the log of %s is damaged", logged.Index, logged.Seq, space.Name)
		}
		node, _ := replica.Node(op.Node)
		lost = append(lost, core.Node{
			ID: op.Node, Place: node.Place, Changed: commits[0].Time, Version: core.Version{ID: op.Content.Version, Manifest: logged.Manifest},
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.stillUnreadable(ctx, lost)
}

func (s *space) stillUnreadable(ctx context.Context, saves []core.Node) (lost []core.Node, _ error) {
	for some := range slices.Chunk(saves, core.MaxRecords) {
		some, _, err := s.unreadableOf(ctx, some)
		if err != nil {
			return nil, err
		}
		lost = append(lost, some...)
	}
	return lost, nil
}
