package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// Lookup finds the node at a path, or else the one that was deleted there last.
func (c *Client) Lookup(ctx context.Context, path core.Path) (api.Found, error) {
	return callJSON[api.Found](ctx, c, get("/v1/lookup", url.Values{"path": {string(path)}}))
}

// History lists a file's kept versions, newest first.
func (c *Client) History(ctx context.Context, node core.NodeID) (api.History, error) {
	return callJSON[api.History](ctx, c, get("/v1/nodes/"+node.String()+"/history", nil))
}

// Restore makes an earlier version current, or takes a node out of the trash.
func (c *Client) Restore(ctx context.Context, node core.NodeID, restore api.Restore) (api.Outcome, error) {
	return callJSON[api.Outcome](ctx, c, jsonRequest("/v1/nodes/"+node.String()+"/restore", restore))
}

// Trash lists all that is in the trash, in the order of deletion.
func (c *Client) Trash(ctx context.Context) (items []api.TrashItem, err error) {
	query := url.Values{}
	for at := (core.Cursor{}); ; {
		page, err := callJSON[api.Trash](ctx, c, get("/v1/trash", query))
		switch items = append(items, page.Items...); {
		case err != nil:
			return nil, err
		case page.Next == nil:
			return items, nil
		case !after(*page.Next, at):
			return nil, fmt.Errorf("%w: a page of the trash makes no sense", engine.ErrDamagedData)
		}
		at = *page.Next
		query.Set("after_seq", strconv.FormatInt(at.Seq, 10))
		query.Set("after_node", at.Node.String())
	}
}

// CreateCheckpoint names the space's newest commit.
func (c *Client) CreateCheckpoint(ctx context.Context, name string) (core.Checkpoint, error) {
	return callJSON[core.Checkpoint](ctx, c, jsonRequest("/v1/checkpoints", api.NewCheckpoint{Name: name}))
}

// Checkpoints lists the space's checkpoints, oldest first.
func (c *Client) Checkpoints(ctx context.Context) ([]core.Checkpoint, error) {
	all, err := callJSON[api.Checkpoints](ctx, c, get("/v1/checkpoints", nil))
	return all.Checkpoints, err
}

// DeleteCheckpoint removes a checkpoint.
func (c *Client) DeleteCheckpoint(ctx context.Context, name string) error {
	segment := strings.ReplaceAll(url.PathEscape(name), ".", "%2E") // or ".." would be a step up
	return c.call(ctx, request{method: http.MethodDelete, route: "/v1/checkpoints/" + segment}, nil)
}

// Rewind puts a folder or the whole space back as it was, or tells what that would change.
func (c *Client) Rewind(ctx context.Context, rewind api.Rewind) (api.Outcome, error) {
	return callJSON[api.Outcome](ctx, c, jsonRequest("/v1/rewind", rewind))
}

// Damaged returns the page of the server's lost blobs that follows after, which is zero for the first.
func (c *Client) Damaged(ctx context.Context, kind core.BlobKind, after core.BlobID) (api.Damaged, error) {
	query := url.Values{"kind": {kind.String()}}
	if !after.IsZero() {
		query.Set("after", after.String())
	}
	page, err := callJSON[api.Damaged](ctx, c, get("/v1/damaged", query))
	if err == nil && !page.Next.IsZero() && page.Next.String() <= after.String() {
		err = fmt.Errorf("%w: a page of damaged blobs makes no sense", engine.ErrDamagedData)
	}
	return page, err
}
