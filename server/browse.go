package server

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/live"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

func (s *Server) status(c *call) error {
	status := api.Status{
		Version: past.NewReader(s.meta, c.space).Head().Version,
		Time:    c.space.Head.Time, Files: c.space.Tally.Files, Bytes: c.space.Tally.Bytes,
	}
	if c.space.Live() {
		frontier, err := live.FrontierAt(c.ctx, s.meta, c.space.ID, c.space.Head.Seq)
		if err != nil {
			return err
		}
		status.Frontier, status.Sessions = append([]core.OpID{}, frontier...), new(s.live.Sessions(c.space.ID))
	}
	return c.sendJSON(http.StatusOK, status)
}

// paged makes a handler of a listing whose pages hold up to most items.
func paged[T any](s *Server, most int, list func(past.Reader, context.Context, past.Query) (T, error)) handler {
	return func(c *call) error {
		query, err := c.pageQuery(most)
		if err != nil {
			return err
		}
		return search(s, c, func(r past.Reader) (T, error) { return list(r, c.ctx, query) })
	}
}

func (c *call) pageQuery(most int) (past.Query, error) {
	values, err := parseQuery(c.r.URL.RawQuery)
	if err != nil {
		return past.Query{}, err
	}
	count := func(name string) int {
		n, parseErr := strconv.Atoi(values.Get(name))
		if values.Get(name) != "" && (parseErr != nil || n < 1) {
			err = api.Errorf(api.CodeInvalid, "%s must be a whole number from 1 up, not %.40q", name, values.Get(name))
		}
		return n
	}
	query := past.Query{
		Version: cmp.Or(c.r.PathValue("v"), values.Get("to"), values.Get("v"), api.Head),
		From:    values.Get("from"),
		Path:    core.Path(values.Get("path")),
		Depth:   count("depth"),
		Limit:   min(cmp.Or(count("limit"), most), most),
		Cursor:  values.Get("cursor"),
	}
	if node := values.Get("node"); node != "" && query.Node.UnmarshalText([]byte(node)) != nil {
		err = api.Errorf(api.CodeInvalid, "node must be a UUID, not %.40q", node)
	}
	return query, err
}
