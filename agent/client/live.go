package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/coder/websocket"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// maxBaseBytes is room for millions of nodes.
const maxBaseBytes = 900 << 20

// Enrol returns a new replica's ID, which is bound to the account.
func (c *Client) Enrol(ctx context.Context) (core.ReplicaID, error) {
	enrolled, err := callJSON[api.Enrolled](ctx, c, request{method: http.MethodPost, route: "/v1/replicas"})
	if err == nil && enrolled.Replica.IsZero() {
		err = ErrNotOurServer
	}
	return enrolled.Replica, err
}

// Base returns a snapshot of a live space's head, and where that is.
func (c *Client) Base(ctx context.Context) (snapshot []byte, at core.Position, err error) {
	r := get("/v1/base", nil)
	r.header = new(http.Header)
	err = c.call(ctx, r, func(body io.Reader) (err error) {
		if json.Unmarshal([]byte(r.header.Get(api.HeaderBasePosition)), &at) != nil {
			return ErrNotOurServer
		}
		if snapshot, err = io.ReadAll(io.LimitReader(body, maxBaseBytes+1)); len(snapshot) > maxBaseBytes {
			return api.Errorf(api.CodeTooLarge, "the space's tree takes over %d MiB", maxBaseBytes>>20)
		}
		return err
	})
	return snapshot, at, err
}

// Log returns some of a live space's ops that follow a place in its log. None means the end.
func (c *Client) Log(ctx context.Context, afterSeq int64, afterIndex int) ([]api.LoggedOp, error) {
	query := url.Values{"after_seq": {strconv.FormatInt(afterSeq, 10)}, "after_index": {strconv.Itoa(afterIndex)}}
	page, err := callJSON[api.LogPage](ctx, c, get("/v1/log", query))
	return page.Ops, err
}

// Dial opens a session with a live space.
func (c *Client) Dial(ctx context.Context) (oplog.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, linkSilence, errSilent)
	defer cancel()
	socket, resp, err := websocket.Dial(ctx, c.address(get("/v1/live", nil)), &websocket.DialOptions{ //nolint:bodyclose // the library has
		HTTPHeader: http.Header{"Authorization": {"Bearer " + c.token}},
		HTTPClient: &http.Client{Transport: c.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	})
	switch failed, unsent := errors.AsType[*url.Error](err); {
	case err == nil:
		socket.SetReadLimit(oplog.MaxFrameBytes)
		return session{socket}, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case unsent:
		err = failed.Err
	case resp != nil && resp.Body != nil:
		err = refusal(resp, resp.Body)
	}
	if api.CodeOf(err) == "" {
		err = fmt.Errorf("%s: %w", c.server, err)
	}
	return nil, err
}

// session has one frame in each message.
type session struct{ socket *websocket.Conn }

func (s session) Read(ctx context.Context) ([]byte, error) {
	_, frame, err := s.socket.Read(ctx)
	return frame, err
}

func (s session) Write(ctx context.Context, frame []byte) error {
	return s.socket.Write(ctx, websocket.MessageBinary, frame)
}

// Close does not wait for a server that may be gone.
func (s session) Close() error { return s.socket.CloseNow() }
