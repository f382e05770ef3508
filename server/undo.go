package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// undoing is a restore or a rewind.
type undoing struct {
	id      core.CommitID
	plan    func(past.Reader) (past.Plan, error)
	apply   func(context.Context, core.SpaceID, core.ChangeSet) error
	dryRun  bool
	digest  string // that the plan must have, if set
	rewinds bool
}

func (s *Server) restore(c *call, request api.Restore) error {
	node, err := c.nodeID()
	if err != nil {
		return err
	}
	outcome, err := s.undo(c, undoing{id: orNewID(request.ID), apply: s.meta.Apply, plan: func(r past.Reader) (past.Plan, error) {
		return r.Restore(c.ctx, node, request, c.device.Name)
	}})
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, outcome)
}

func (s *Server) rewind(c *call, request api.Rewind) error {
	if (request.Checkpoint == "") == request.Time.IsZero() {
		return api.Errorf(api.CodeInvalid, "a rewind needs either checkpoint or time, and not both")
	}
	id := orNewID(request.ID)
	outcome, err := s.undo(c, undoing{
		id: id, apply: s.applyRewind, dryRun: request.DryRun, digest: request.Plan, rewinds: true,
		plan: func(r past.Reader) (past.Plan, error) { return r.Rewind(c.ctx, request, c.device.Name) },
	})
	if err != nil {
		return err
	}
	if !request.DryRun && len(outcome.Counts) > 0 || outcome.Head.Commit == id {
		if outcome.Undo, err = s.undoOf(c, outcome.Head); err != nil {
			return err
		}
	}
	return c.sendJSON(http.StatusOK, outcome)
}

// undoOf names the checkpoint before a rewind, if it is still there.
func (s *Server) undoOf(c *call, rewind core.Position) (string, error) {
	name := past.BeforeRewind(rewind).Name
	checkpoints, err := s.meta.Checkpoints(c.ctx, c.space.ID)
	if !slices.ContainsFunc(checkpoints, func(c core.Checkpoint) bool { return c.Name == name }) {
		return "", err
	}
	return name, nil
}

func (s *Server) undo(c *call, u undoing) (api.Outcome, error) {
	if !u.dryRun {
		s.trail.Raise(c.ctx)
		defer s.trail.Owe()
	}
	if c.space.Live() {
		return s.undoLive(c, u)
	}
	return inTurn(s, c, func() (api.Outcome, error) { return s.tryUndo(c, u) })
}

func (s *Server) tryUndo(c *call, u undoing) (api.Outcome, error) {
	space, err := s.meta.Space(c.ctx, c.space.ID)
	if err != nil {
		return api.Outcome{}, err
	}
	reader := past.NewReader(s.meta, space)
	switch first, err := s.meta.FindCommit(c.ctx, space.ID, u.id); {
	case err == nil:
		done, err := reader.Recall(c.ctx, first.Seq)
		return done.Outcome(first), err
	case !errors.Is(err, core.ErrNotFound):
		return api.Outcome{}, err
	}

	p, err := u.prepare(c, reader, space.Head)
	if err != nil || u.dryRun || p.IsEmpty() {
		return p.outcome, err
	}
	p.outcome.Head = positionOf(p.change)
	return p.outcome, u.apply(c.ctx, space.ID, p.change)
}

// prepared is a plan that the space can take, with the commit that would carry it out.
type prepared struct {
	past.Plan
	change  core.ChangeSet
	outcome api.Outcome
}

func (u undoing) prepare(c *call, reader past.Reader, head core.Position) (p prepared, err error) {
	if p.Plan, err = u.plan(reader); err == nil {
		p.change, err = reader.Commit(c.ctx, p.Plan, c.stamp(u.id))
	}
	// Even a refusal holds only if nothing was committed during the reads.
	if err := cmp.Or(reader.CheckHead(c.ctx), err); err != nil {
		return prepared{}, err
	}
	if p.outcome = p.Outcome(head); u.digest != "" && u.digest != p.outcome.Plan {
		return prepared{}, api.Errorf(api.CodeConflict, "files have changed since this rewind was previewed, so nothing was done; preview it again")
	}
	return p, nil
}

// applyRewind makes the checkpoint first, so that no rewind is ever without one.
func (s *Server) applyRewind(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	checkpoint := past.BeforeRewind(positionOf(change))
	if err := s.meta.CreateCheckpoint(ctx, space, checkpoint); err != nil && !errors.Is(err, core.ErrExists) {
		return err
	}
	err := s.meta.Apply(ctx, space, change)
	if err == nil || errors.Is(err, core.ErrUnavailable) { // It may yet turn out to be applied.
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	if _, lost := s.meta.FindCommit(ctx, space, change.Commit); errors.Is(lost, core.ErrNotFound) {
		_ = s.meta.DeleteCheckpoint(ctx, space, checkpoint.Name) // One that stays expires with the trash.
	}
	return err
}
