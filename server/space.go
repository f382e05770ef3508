package server

import (
	"net/http"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

func (s *Server) listSpaces(c *call) error {
	passes, err := s.accounts.Passes(c.ctx, c.device, c.user)
	if err != nil {
		return err
	}
	entries := make([]api.SpaceEntry, len(passes))
	for i, pass := range passes {
		entries[i] = spaceEntry(pass.Space, s.usable(pass.Scope))
	}
	return c.sendJSON(http.StatusOK, api.Spaces{Spaces: entries})
}

func spaceEntry(space core.Space, scope core.Scope) api.SpaceEntry {
	entry := api.SpaceEntry{Name: api.OwnSpace, ID: space.ID, Root: space.Root, Kind: api.SpacePersonal, Scope: scope}
	if space.Live() {
		entry.Name, entry.Kind = space.Name, api.SpaceLive
	}
	return entry
}

func (s *Server) describeSpace(c *call) error {
	entry := spaceEntry(c.space, c.scope)
	space := api.Space{
		ID: entry.ID, Root: entry.Root, Name: entry.Name, Kind: entry.Kind, Scope: entry.Scope,
		Username: c.user.Name, Position: c.space.Head, ReadOnly: s.readOnly,
	}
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
