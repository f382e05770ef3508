package server

import (
	"net/http"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

func (s *Server) describeSpace(c *call) error {
	space := api.Space{ID: c.space.ID, Root: c.space.Root, Username: c.user.Name, Position: c.space.Head, ReadOnly: s.readOnly}
	if c.space.Quota > 0 {
		space.Quota = &api.Quota{Used: c.space.Tally.Bytes, Limit: c.space.Quota}
	}
	checkpoints, err := s.meta.Checkpoints(c.ctx, space.ID)
	if err != nil {
		return err
	}
	space.Burst = past.Burst(checkpoints, space.Position, time.Now())
	if space.Storage, err = s.blobs.Storage(c.ctx, space.ID); err != nil {
		return err
	}
	if space.Damaged, err = s.hasDamage(c.ctx, space.ID); err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, space)
}
