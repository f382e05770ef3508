// Package client speaks the HTTP protocol to a server. It is the engine's Remote
// for a personal space.
//
// It follows no redirect, and an answer that is not the
// server's own, such as a Wi-Fi sign-in page, counts as being offline.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// ErrNotOurServer means that something else answered in the server's place.
var ErrNotOurServer = errors.New("the answer is not from a Craft Cloud server; a Wi-Fi sign-in page or a proxy may be in the way")

// maxAnswerBytes is room for the largest page of nodes.
const maxAnswerBytes = 16 << 20

// Client is a connection to one server. It is safe for concurrent use.
type Client struct {
	server    string
	token     string
	space     string // empty for the account and its own space
	transport http.RoundTripper
	limit     *Limit
	// known is the newest commit that the engine has named. Every request repeats it.
	known atomic.Pointer[core.CommitID]
	// previewCursor follows the previews that have been handed over.
	previewCursor atomic.Int64
	// batchLimit falls when a proxy refuses a batch for its size.
	batchLimit atomic.Int64
	// askLimit falls when a server refuses a question about that many chunks.
	askLimit atomic.Int64
}

// New returns a client of the server at a URL from [ParseServer]. The token may be
// empty until after [Client.Login].
func New(server, token string, transport http.RoundTripper) *Client {
	c := &Client{server: server, token: token, transport: transport, limit: new(Limit)}
	if network, ok := transport.(*Transport); ok {
		c.limit = network.limit
	}
	c.batchLimit.Store(api.MaxBatchBytes)
	c.askLimit.Store(api.MaxIDs)
	c.known.Store(&core.CommitID{})
	return c
}

// In returns a client of one of the account's spaces. Calls about the account itself,
// such as [Client.Devices], are not for it.
func (c *Client) In(space string) *Client {
	in := New(c.server, c.token, c.transport)
	if space != api.OwnSpace {
		in.space = space
	}
	return in
}

// address returns the URL of a request. A space's routes are written as those of the account's own.
func (c *Client) address(r request) string {
	if rest, versioned := strings.CutPrefix(r.route, "/v1/"); versioned && c.space != "" && !r.anonymous {
		return c.server + "/api/v1/spaces/" + url.PathEscape(c.space) + "/" + rest
	}
	return c.server + "/api" + r.route
}

// request is one call. Its body is the parts, end to end.
type request struct {
	method, route string
	contentType   string
	body          [][]byte
	known         core.CommitID
	anonymous     bool
	epochless     bool         // it is about no one space, so its answer names no epoch
	turn          *turn        // if set, claimed once the answer's length is known
	header        *http.Header // if set, gets the answer's
}

func jsonRequest[T any](route string, body T) request {
	data, _ := json.Marshal(body) // the API's types always encode
	return request{method: http.MethodPost, route: route, contentType: "application/json", body: [][]byte{data}}
}

// callJSON makes a request and decodes its answer.
func callJSON[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	err = c.call(ctx, r, func(body io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes))
		if err == nil && json.Unmarshal(data, &answer) != nil {
			return ErrNotOurServer
		}
		return err
	})
	return answer, err
}

// call makes a request and hands a successful answer to read, which may be nil.
func (c *Client) call(ctx context.Context, r request, read func(io.Reader) error) error {
	ctx, watch := c.limit.pulse.watch(ctx)
	defer watch.end()
	err := c.exchange(ctx, r, watch, read)
	if cause := context.Cause(ctx); err != nil && cause != nil {
		err = cause
	}
	if err != nil && api.CodeOf(err) == "" {
		return fmt.Errorf("%s: %w", c.server, err)
	}
	return err
}

func (c *Client) exchange(ctx context.Context, r request, watch *watch, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, r.method, c.address(r), nil)
	if err != nil {
		return err
	}
	if r.body != nil {
		loan := &loan{parts: r.body, watch: watch}
		defer loan.recall()
		req.GetBody = func() (io.ReadCloser, error) { return loan.reader(), nil }
		req.Body, req.ContentLength = loan.reader(), loan.length()
		req.Header.Set("Content-Type", r.contentType)
	}
	if !r.anonymous {
		req.Header.Set("Authorization", "Bearer "+c.token)
		req.Header["Idempotency-Key"] = nil // not sent; lets net/http retry on a connection that had died
	}
	if !r.known.IsZero() {
		req.Header.Set(api.HeaderKnownCommit, r.known.String())
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	watch.beat()
	if r.header != nil {
		*r.header = resp.Header
	}
	body := watchedReader{resp.Body, watch}
	switch {
	case resp.StatusCode < 200 || resp.StatusCode > 299:
		return refusal(resp, body)
	case !r.anonymous && !r.epochless && resp.Header.Get(api.HeaderEpoch) == "":
		return ErrNotOurServer
	case read == nil:
		return nil
	case r.turn != nil:
		if err := r.turn.claim(resp.ContentLength); err != nil {
			return err
		}
	}
	return read(body)
}

// refusal believes only an error in the protocol's own form, so that a stranger's
// 401 is never taken for a revoked device.
func refusal(resp *http.Response, body io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes))
	refused := &api.Error{}
	switch {
	case json.Unmarshal(data, refused) == nil && refused.Code != "" && refused.Message != "" && refused.Code.Status() == resp.StatusCode:
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		refused.RetryAfter = time.Duration(seconds) * time.Second
		return refused
	case resp.StatusCode == http.StatusRequestEntityTooLarge:
		return api.Errorf(api.CodeTooLarge, "a proxy in front of the server refused the request as too large (HTTP 413); its admin should allow 40 MiB, as with client_max_body_size in nginx")
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusBadGateway && resp.StatusCode <= http.StatusGatewayTimeout:
		return fmt.Errorf("the proxy in front of the server cannot reach it (HTTP %d)", resp.StatusCode)
	case bytes.Contains(data, []byte("HTTPS")) && resp.StatusCode == http.StatusBadRequest: // as net/http and nginx both say
		return errors.New("the server speaks HTTPS; write its address with https://")
	}
	return fmt.Errorf("HTTP %d: %w", resp.StatusCode, ErrNotOurServer)
}

func get(route string, query url.Values) request {
	if len(query) > 0 {
		route += "?" + query.Encode()
	}
	return request{method: http.MethodGet, route: route}
}
