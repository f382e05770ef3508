package server

import (
	"errors"
	"net/http"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

// memberRoutes are what the scope admin adds to write.
func (s *Server) memberRoutes() map[string]methods {
	return map[string]methods{
		"members":        {"GET": administers(onlyLive(s.listMembers))},
		"members/{user}": {"PUT": administers(onlyLive(withSmallJSON(s.grant))), "DELETE": administers(onlyLive(s.revokeMember))},
	}
}

func (s *Server) listMembers(c *call) error {
	members, err := s.accounts.Members(c.ctx, c.space.ID)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, api.Members{Members: members})
}

func (s *Server) grant(c *call, request api.Grant) error {
	member, err := s.namedUser(c)
	if err != nil {
		return err
	}
	if err := s.accounts.Grant(c.ctx, c.space, member, request.Scope); err != nil {
		return err
	}
	s.record(c, "space grant", c.space.Name, member.Name, "--scope="+string(request.Scope))
	c.sendStatus(http.StatusNoContent)
	return nil
}

func (s *Server) revokeMember(c *call) error {
	member, err := s.namedUser(c)
	if err != nil {
		return err
	}
	if err := s.accounts.Revoke(c.ctx, c.space, member); err != nil {
		return err
	}
	s.record(c, "space revoke", c.space.Name, member.Name)
	c.sendStatus(http.StatusNoContent)
	return nil
}

func (s *Server) namedUser(c *call) (core.User, error) {
	name, err := auth.Username(c.r.PathValue("user"))
	if err != nil {
		return core.User{}, err
	}
	user, err := s.meta.UserByName(c.ctx, name)
	if errors.Is(err, core.ErrNotFound) {
		err = api.Errorf(api.CodeNotFound, "there is no user named %s; the server's admin can add one", name)
	}
	return user, err
}
