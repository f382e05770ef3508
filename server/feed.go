package server

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

const pollRetryAfter = 5 * time.Second

// listing is the query string of tree and changes.
type listing struct {
	after core.Cursor
	limit int
	since int64
	wait  time.Duration
	// previews is the cursor after which the caller wants them, if it does.
	previews *int64
}

func parseListing(rawQuery string) (listing, error) {
	values, err := parseQuery(rawQuery)
	if err != nil {
		return listing{}, err
	}
	number := func(name string) int64 {
		n, parseErr := strconv.ParseInt(cmp.Or(values.Get(name), "0"), 10, 64)
		if parseErr != nil || n < 0 {
			err = api.Errorf(api.CodeInvalid, "%s must be a whole number from 0 up, not %.40q", name, values.Get(name))
		}
		return n
	}
	l := listing{
		after: core.Cursor{Seq: number("after_seq")},
		limit: int(min(cmp.Or(number("limit"), api.MaxPageNodes), api.MaxPageNodes)),
		since: number("since"),
		wait:  time.Duration(min(number("wait"), int64(api.MaxWait/time.Second))) * time.Second,
	}
	if values.Has("previews") {
		l.previews = new(number("previews"))
	}
	if node := values.Get("after_node"); node != "" && l.after.Node.UnmarshalText([]byte(node)) != nil {
		err = api.Errorf(api.CodeInvalid, "after_node must be a UUID, not %.40q", node)
	}
	return l, err
}

func (s *Server) tree(c *call) error {
	l, err := parseListing(c.r.URL.RawQuery)
	if err != nil {
		return err
	}
	c.ctx = core.WithTurns(c.ctx, c.load.share.Listings)
	return s.sendPage(c, l, false, func(core.Space) error { return nil })
}

func (s *Server) changes(c *call) error {
	l, err := parseListing(c.r.URL.RawQuery)
	if err != nil {
		return err
	}
	if l.wait > 0 && l.since == c.space.Head.Seq {
		if err := s.waitForChange(c, l); err != nil {
			return err
		}
	}
	if l.after.Seq <= l.since {
		l.after = past.After(l.since)
	}
	return s.sendPage(c, l, true, func(space core.Space) error {
		switch {
		case l.since > space.Head.Seq:
			return diverged(fmt.Sprintf("commit numbered %d", l.since))
		case l.since < space.OldestSeq:
			return api.Errorf(api.CodeResyncRequired, "the server no longer has the changes since %d; list the tree again", l.since)
		}
		return nil
	})
}

// waitForChange returns nil when it is time to answer, whether or not anything changed.
func (s *Server) waitForChange(c *call, l listing) error {
	polls := s.spaces.get(c.space.ID).polls
	if !polls.TryAcquire(1) {
		return tooMany(pollRetryAfter, "%d requests already wait for changes in this space; try again later", s.limits.PollsPerSpace)
	}
	defer polls.Release(1)
	defer c.watchdog.pause()()

	waiting, cancel := context.WithTimeout(c.ctx, l.wait)
	defer cancel()
	defer context.AfterFunc(s.running, cancel)()
	if l.previews != nil {
		defer s.spaces.get(c.space.ID).previews.listen(c.device.ID, *l.previews, cancel)()
	}
	if err := s.meta.WaitForChange(waiting, c.space.ID, c.space.Head); err != nil && waiting.Err() == nil {
		return err
	}
	return s.recheck(c.r, c.space, needsRead) // The device or the member may have been revoked meanwhile.
}

// sendPage answers with one page, if the space as it was read with it passes check.
func (s *Server) sendPage(c *call, l listing, withDeleted bool, check func(core.Space) error) error {
	if err := c.await(c.load.pages); err != nil {
		return err
	}
	defer c.load.pages.Release(1)

	// One more tells whether this page is the last.
	query := core.NodeQuery{After: l.after, Limit: l.limit + 1, Deleted: withDeleted}
	read, err := s.meta.ListNodes(c.ctx, c.space.ID, query)
	if err != nil {
		return err
	}
	if err := check(read.Space); err != nil {
		return err
	}
	if len(read.Nodes) > 0 {
		defer s.rest.postpone()
	}
	page := api.Page{Position: read.Space.Head, Nodes: read.Nodes}
	if len(page.Nodes) > l.limit {
		last := page.Nodes[l.limit-1]
		page.Nodes, page.Next = page.Nodes[:l.limit], &core.Cursor{Seq: last.Seq, Node: last.ID}
	}
	if l.previews != nil {
		page.Previews, page.PreviewCursor = s.spaces.get(c.space.ID).previews.since(c.device.ID, *l.previews)
	}
	if page.Nodes == nil {
		page.Nodes = []core.Node{}
	}
	return sendList(c, page)
}
