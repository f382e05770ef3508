package server

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// recallRun gives a request what it needs to be counted in the run of overwrites. It ends
// a dismissed burst's run in the view if the request writes one of its files again.
func (s *Server) recallRun(ctx context.Context, request *commit.Request, view *core.TreeView) error {
	space, revisited := &view.Space, commit.Revisited(*request, *view)
	for batch := range slices.Chunk(revisited, core.MaxRecords) {
		states, err := s.meta.NodesAt(ctx, space.ID, space.Tally.RunFrom, batch)
		if err != nil {
			return err
		}
		request.BeforeRun = append(request.BeforeRun, states...)
	}
	name := s.spaces.get(space.ID).markedBurst
	if name == "" || name != past.BurstName(space.Tally) || !commit.Repeats(*request, revisited) {
		return nil
	}
	checkpoints, err := s.meta.Checkpoints(ctx, space.ID)
	if err == nil && !slices.ContainsFunc(checkpoints, func(c core.Checkpoint) bool { return c.Name == name }) {
		space.Tally = commit.WithoutRun(space.Tally)
	}
	return err
}

// markBurst keeps the tree from before a burst that a commit is part of. It is called in the
// space's turn. The commit stands whatever happens here, and the next one tries again.
func (s *Server) markBurst(ctx context.Context, space core.Space, change core.ChangeSet) {
	run := change.Tally
	if !commit.IsBurst(run) || !commit.InRun(run, change.Time) {
		return
	}
	load := s.spaces.get(space.ID)
	if load.markedBurst == past.BurstName(run) {
		return // If it is gone, its owner deleted it.
	}
	// A client that hangs up after the burst's last commit must not cost the checkpoint.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	onset, err := past.NewReader(s.meta, space).Onset(ctx, run)
	if err == nil {
		err = s.meta.CreateCheckpoint(ctx, space.ID, past.BeforeBurst(run, onset, change.Time))
	}
	if err != nil && !errors.Is(err, core.ErrExists) {
		s.log.Warn("many files were overwritten, and the checkpoint before that could not be made", "space", space.ID, "error", err)
		return
	}
	load.markedBurst = past.BurstName(run)
}
