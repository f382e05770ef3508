package server

import (
	"net"
	"net/http"
	"net/netip"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

func (s *Server) addKey(c *call, request api.KeyRequest) error {
	if err := c.await(c.load.adding); err != nil {
		return err
	}
	defer c.load.adding.Release(1)
	key, err := s.accounts.AddKey(c.ctx, c.user.ID, request.PublicKey)
	if err != nil {
		return err
	}
	s.record(c, "key add", key.ID, key.Fingerprint)
	return c.sendJSON(http.StatusOK, key)
}

func (s *Server) listKeys(c *call) error {
	keys, err := s.accounts.Keys(c.ctx, c.user)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, api.Keys{Keys: keys})
}

func (s *Server) removeKey(c *call) error {
	id := c.r.PathValue("id")
	if err := s.accounts.RemoveKey(c.ctx, c.user.ID, id); err != nil {
		return err
	}
	s.record(c, "key remove", id)
	c.sendStatus(http.StatusNoContent)
	return nil
}

func (s *Server) challenge(c *call) error {
	challenge, err := s.accounts.Challenge(c.ctx, clientAddress(c.r, s.proxies))
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, challenge)
}

func (s *Server) keyLogin(c *call, request api.KeyLoginRequest) error {
	response, err := s.accounts.SignInByKey(c.ctx, request, clientAddress(c.r, s.proxies), s.identityTo(c.r))
	s.recordSignIn(c, "sign-in by key", request.Username, response, request.DeviceName, err)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, response)
}

func (s *Server) identityTo(r *http.Request) auth.Identity {
	id := s.identity
	if s.shown != nil {
		id.Certificate = s.shown()
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
		id.Local, _ = netip.ParseAddrPort(local.String()) // What is no IP address matches nothing.
	}
	return id
}
