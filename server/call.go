package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

const (
	// stallTimeout cuts off a client that has stopped sending or reading, as a
	// laptop does when its lid is shut, so that it gives back what it holds.
	stallTimeout = time.Minute
	// writeStep is how much a client must read within stallTimeout.
	writeStep = 256 << 10
)

// call is one request and its answer.
type call struct {
	ctx      context.Context
	r        *http.Request
	w        http.ResponseWriter
	control  *http.ResponseController
	answered bool // the status has been sent
	gone     bool // a write has failed

	// Who calls, and their space as the request began. Set on signed-in routes.
	device core.Device
	user   core.User
	space  core.Space
	scope  core.Scope // the least of the grant, the token's and a read-only server's
}

func newCall(w http.ResponseWriter, r *http.Request) *call {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	return &call{ctx: r.Context(), r: r, w: w, control: http.NewResponseController(w)}
}

// describe announces the body. With its length known, one that is cut short cannot
// pass for whole.
func (c *call) describe(contentType string, length int64) {
	c.w.Header().Set("Content-Type", contentType)
	c.w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
}

func (c *call) sendStatus(status int) {
	c.answered = true
	c.extendWriteDeadline()
	c.w.WriteHeader(status)
}

func (c *call) sendJSON(status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	c.describe("application/json", int64(len(body)))
	c.sendStatus(status)
	_, err = c.Write(body)
	return err
}

// Write sends part of the body, for as long as the client keeps reading.
func (c *call) Write(data []byte) (written int, err error) {
	c.answered = true
	for written < len(data) && err == nil {
		c.extendWriteDeadline()
		var n int
		n, err = c.w.Write(data[written:min(written+writeStep, len(data))])
		written += n
	}
	c.gone = err != nil
	return written, err
}

func (c *call) extendWriteDeadline() {
	_ = c.control.SetWriteDeadline(time.Now().Add(stallTimeout)) // A recorder has no deadlines.
}

// fail answers with an error. What is not meant for the client goes to the log.
func (s *Server) fail(c *call, err error) {
	log := s.log.With("method", c.r.Method, "path", c.r.URL.EscapedPath(), "user", c.user.Name)
	err = s.blame(c.ctx, err)
	refusal, meant := errors.AsType[*api.Error](err)
	switch {
	case meant:
		log.Debug("refused", "error", err)
	case c.gone || c.ctx.Err() != nil:
		log.Debug("the client went away", "error", err)
		refusal = api.Errorf(api.CodeUnavailable, "the request was cancelled; try again")
	case errors.Is(err, core.ErrUnavailable) || errors.Is(err, core.ErrNoSpace):
		s.outages.note(log, err)
		refusal = refusalFor(err)
	default:
		log.Error("request failed", "error", err)
		refusal = refusalFor(err)
	}
	if c.answered {
		return // The body is short of its length, so net/http breaks the connection.
	}
	if refusal.RetryAfter > 0 {
		c.w.Header().Set("Retry-After", strconv.Itoa(int(refusal.RetryAfter.Seconds())))
	}
	if refusal.Code == api.CodeUnauthorized {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = c.sendJSON(refusal.Code.Status(), refusal) // There is nobody left to tell.
}

func refusalFor(err error) *api.Error {
	if damage, ok := errors.AsType[*blobs.DamageError](err); ok {
		return api.Errorf(api.CodeInternal, "the server's copy of %s %s is damaged or lost; tell its admin", damage.Entry.Kind, damage.Entry.ID)
	}
	if errors.Is(err, core.ErrNoSpace) {
		return api.Errorf(api.CodeUnavailable, "the server has no storage space left; ask its admin to make room")
	}
	if errors.Is(err, core.ErrUnavailable) {
		refusal := api.Errorf(api.CodeUnavailable, "the server cannot reach its storage for now; try again")
		refusal.RetryAfter = time.Second
		return refusal
	}
	return api.Errorf(api.CodeInternal, "the server failed; its log says why")
}
