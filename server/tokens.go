package server

import (
	"net/http"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

func (s *Server) createToken(c *call, request api.TokenRequest) error {
	if err := c.await(c.load.adding); err != nil {
		return err
	}
	defer c.load.adding.Release(1)
	token, err := s.accounts.CreateToken(c.ctx, c.user, request)
	if err != nil {
		return err
	}
	s.record(c, "token create", token.ID.String(), "--scope="+string(token.Scope), "--space="+token.Space)
	return c.sendJSON(http.StatusOK, token)
}

func (s *Server) listTokens(c *call) error {
	tokens, err := s.accounts.Tokens(c.ctx, c.user)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, api.Tokens{Tokens: tokens})
}

func (s *Server) revokeToken(c *call) error {
	var id core.DeviceID
	if err := id.UnmarshalText([]byte(c.r.PathValue("id"))); err != nil { // not quoted, as it may be the token itself
		return api.Errorf(api.CodeInvalid, "a token's ID is a UUID, as GET /api/v1/tokens lists it")
	}
	if err := s.accounts.RevokeToken(c.ctx, c.user.ID, id); err != nil {
		return err
	}
	s.record(c, "token revoke", id.String())
	c.sendStatus(http.StatusNoContent)
	return nil
}
