package client

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

var _ engine.Remote = (*Client)(nil)

// pollSeconds is how long the server holds a wait for changes. It is under
// linkSilence, and under the minute that proxies tend to allow.
const pollSeconds = "30"

// Tree implements [engine.Remote].
func (c *Client) Tree(ctx context.Context) (engine.Changes, error) {
	c.known.Store(&core.CommitID{})
	listing, start, err := c.list(ctx, "/v1/tree", url.Values{}, core.CommitID{})
	if err != nil || listing.Head.Seq == start {
		return listing, err
	}
	// The listing says nothing of what was deleted while it was being paged.
	since, err := c.Changes(ctx, start, listing.Head.Commit, false)
	if err == nil && since.Head.Epoch != listing.Head.Epoch {
		err = errNewEpoch
	}
	return engine.Changes{Head: since.Head, Nodes: append(listing.Nodes, since.Nodes...)}, err
}

// Changes implements [engine.Remote].
func (c *Client) Changes(ctx context.Context, since int64, known core.CommitID, wait bool) (engine.Changes, error) {
	query := url.Values{"since": {strconv.FormatInt(since, 10)}}
	if wait {
		query.Set("wait", pollSeconds)
		query.Set("previews", strconv.FormatInt(c.previewCursor.Load(), 10))
	}
	changes, _, err := c.list(ctx, "/v1/changes", query, known)
	if err == nil && !wait {
		c.known.Store(&changes.Head.Commit)
	}
	return changes, err
}

var errNewEpoch = &api.Error{Code: api.CodeResyncRequired, Message: "the space got a new epoch while it was being listed", Diverged: true}

// list joins the pages of a listing. It also returns where the space stood at the first.
func (c *Client) list(ctx context.Context, route string, query url.Values, known core.CommitID) (all engine.Changes, start int64, err error) {
	query.Set("limit", strconv.Itoa(api.MaxPageNodes))
	var at core.Cursor
	for first := true; ; first = false {
		r := get(route, query)
		r.known = known
		page, err := callJSON[api.Page](ctx, c, r)
		switch {
		case err != nil:
			return engine.Changes{}, 0, err
		case page.Epoch.IsZero(), page.Next != nil && !after(*page.Next, at):
			return engine.Changes{}, 0, fmt.Errorf("%w: a page of %s makes no sense", engine.ErrDamagedData, route)
		case first:
			start = page.Seq
		case page.Epoch != all.Head.Epoch:
			return engine.Changes{}, 0, errNewEpoch
		}
		all.Head, all.Nodes = page.Position, append(all.Nodes, page.Nodes...)
		if len(page.Previews) > 0 {
			all.Previews = page.Previews
			c.previewCursor.Store(page.PreviewCursor)
		}
		if page.Next == nil {
			return all, start, nil
		}
		at, known = *page.Next, page.Commit
		query.Del("wait")
		query.Del("previews")
		query.Set("after_seq", strconv.FormatInt(at.Seq, 10))
		query.Set("after_node", at.Node.String())
	}
}

func after(a, b core.Cursor) bool {
	return cmp.Or(cmp.Compare(a.Seq, b.Seq), a.Node.Compare(b.Node)) > 0
}

// Commit implements [engine.Remote].
func (c *Client) Commit(ctx context.Context, commit api.Commit, known core.CommitID) (core.Position, error) {
	r := jsonRequest("/v1/commit", commit)
	r.known = known
	at, err := callJSON[core.Position](ctx, c, r)
	if err != nil {
		return at, err
	}
	if at.Commit != commit.ID {
		return at, fmt.Errorf("%w: the answer is about another commit", engine.ErrDamagedData)
	}
	c.known.Store(&at.Commit)
	return at, nil
}

// Delivered implements [engine.Remote]. It was the server that accepted each commit.
func (c *Client) Delivered(context.Context, int64) error { return nil }
