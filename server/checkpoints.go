package server

import (
	"errors"
	"net/http"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

func (s *Server) listCheckpoints(c *call) error {
	checkpoints, err := s.meta.Checkpoints(c.ctx, c.space.ID)
	if err != nil {
		return err
	}
	reader := past.NewReader(s.meta, c.space)
	versioned, err := reader.Versioned(c.ctx, checkpoints...)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, api.VersionedCheckpoints{Version: reader.Head().Version, Checkpoints: versioned})
}

func (s *Server) createCheckpoint(c *call, request api.NewCheckpoint) error {
	name, err := past.CheckpointName(request.Name)
	if err != nil {
		return err
	}
	s.trail.Raise(c.ctx)
	defer s.trail.Owe()
	checkpoint, err := inTurn(s, c, func() (core.Checkpoint, error) { return s.tryCheckpoint(c, name) })
	if errors.Is(err, core.ErrExists) {
		return api.Errorf(api.CodeConflict, "there is already a checkpoint named %q; choose another name, or delete that one first", name)
	}
	if err != nil {
		return err
	}
	versioned, err := past.NewReader(s.meta, c.space).Versioned(c.ctx, checkpoint)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, versioned[0])
}

func (s *Server) tryCheckpoint(c *call, name string) (core.Checkpoint, error) {
	others, err := s.meta.Checkpoints(c.ctx, c.space.ID)
	if err != nil {
		return core.Checkpoint{}, err
	}
	if err := past.CheckNewCheckpoint(name, others); err != nil {
		return core.Checkpoint{}, err
	}
	space, err := s.meta.Space(c.ctx, c.space.ID)
	if err != nil {
		return core.Checkpoint{}, err
	}
	checkpoint := core.Checkpoint{Name: name, Seq: space.Head.Seq, Created: time.Now().UTC().Truncate(time.Microsecond)}
	return checkpoint, s.meta.CreateCheckpoint(c.ctx, space.ID, checkpoint)
}

func (s *Server) deleteCheckpoint(c *call) error {
	name, err := past.CheckpointName(c.r.PathValue("name"))
	if err != nil {
		return err
	}
	err = s.meta.DeleteCheckpoint(c.ctx, c.space.ID, name)
	if errors.Is(err, core.ErrNotFound) {
		return past.NoCheckpoint(name)
	}
	if err != nil {
		return err
	}
	c.sendStatus(http.StatusNoContent)
	return nil
}
