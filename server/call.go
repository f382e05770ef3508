package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	// writeStep is how much a client must read before it counts as stalled.
	writeStep = 256 << 10
	// tidyTimeout bounds what is finished even after the client has gone.
	tidyTimeout = time.Minute
)

// call is one request and its answer.
type call struct {
	ctx      context.Context
	r        *http.Request
	w        http.ResponseWriter
	control  *http.ResponseController
	limits   *Limits
	watchdog *watchdog

	status         int   // zero until it has been sent
	gone           bool  // a write has failed
	received, sent int64 // bytes of the bodies

	// Who calls, and their space as the request began. Set on signed-in routes.
	device core.Device
	user   core.User
	load   *userLoad
	space  core.Space
	scope  core.Scope // the least of the grant, the token's and a read-only server's
}

// answer runs a handler as a call, and answers with its error if it has one.
func (s *Server) answer(w http.ResponseWriter, r *http.Request, route string, handle handler) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	c := &call{r: r, w: w, control: http.NewResponseController(w), limits: &s.limits}
	c.ctx, c.watchdog = watch(r.Context(), time.Duration(s.limits.StoreTimeout))
	defer c.watchdog.stop()
	defer s.metrics.begin(route, c)()
	if err := handle(c); err != nil {
		s.fail(c, err)
	}
}

// describe announces the body. With its length known, one that is cut short cannot
// pass for whole.
func (c *call) describe(contentType string, length int64) {
	c.w.Header().Set("Content-Type", contentType)
	c.w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
}

func (c *call) sendStatus(status int) {
	c.status = status
	c.extendWriteDeadline()
	c.w.WriteHeader(status)
}

func (c *call) sendJSON(status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.sendEncoded(status, body)
}

func sendList[T any](c *call, list T) error {
	body, err := encodeInTurn(c.ctx, list)
	if err != nil {
		return err
	}
	return c.sendEncoded(http.StatusOK, body)
}

// encodeInTurn takes one of the account's turns, since encoding a list costs as much as reading it did.
func encodeInTurn[T any](ctx context.Context, list T) ([]byte, error) {
	done, err := core.TakeTurn(ctx, false)
	if err != nil {
		return nil, err
	}
	defer done()
	return json.Marshal(list)
}

func (c *call) sendEncoded(status int, body []byte) error {
	c.describe("application/json", int64(len(body)))
	c.sendStatus(status)
	_, err := c.Write(body)
	return err
}

// Write sends part of the body, for as long as the client keeps reading.
func (c *call) Write(data []byte) (written int, err error) {
	defer c.watchdog.pause()()
	c.status = cmp.Or(c.status, http.StatusOK)
	for written < len(data) && err == nil {
		c.pace(c.sent + int64(written))
		c.extendWriteDeadline()
		var n int
		n, err = c.w.Write(data[written:min(written+writeStep, len(data))])
		written += n
	}
	c.sent, c.gone = c.sent+int64(written), err != nil
	return written, err
}

func (c *call) extendWriteDeadline() {
	_ = c.control.SetWriteDeadline(time.Now().Add(time.Duration(c.limits.StallTimeout))) // A recorder has no deadlines.
}
