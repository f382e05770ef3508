package server

import (
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

func (s *Server) lookup(c *call) error {
	values, err := parseQuery(c.r.URL.RawQuery)
	if err != nil {
		return err
	}
	return search(s, c, func(r past.Reader) (api.Found, error) { return r.Lookup(c.ctx, core.Path(values.Get("path"))) })
}

func (s *Server) history(c *call) error {
	id, err := c.nodeID()
	if err != nil {
		return err
	}
	return search(s, c, func(r past.Reader) (api.History, error) { return r.History(c.ctx, id) })
}

func (s *Server) trash(c *call) error {
	l, err := parseListing(c.r.URL.RawQuery)
	if err != nil {
		return err
	}
	return search(s, c, func(r past.Reader) (api.Trash, error) { return r.Trash(c.ctx, l.after, l.limit) })
}

// search answers with what find reads of the past, in one of the user's slots for that.
func search[T any](s *Server, c *call, find func(past.Reader) (T, error)) error {
	if err := c.await(c.load.searches); err != nil {
		return err
	}
	defer c.load.searches.Release(1)
	defer s.rest.postpone()
	c.ctx = core.WithTurns(c.ctx, c.load.share.Searches)
	found, err := find(past.NewReader(s.meta, c.space))
	if err != nil {
		return err
	}
	return sendList(c, found)
}

func (c *call) nodeID() (id core.NodeID, err error) {
	if id.UnmarshalText([]byte(c.r.PathValue("id"))) != nil {
		return id, api.Errorf(api.CodeInvalid, "a node's ID is a UUID, which %.80q is not", c.r.PathValue("id"))
	}
	return id, nil
}
