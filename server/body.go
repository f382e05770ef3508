package server

import (
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// body reads a request within its limits. Its only errors are io.EOF and refusals.
type body struct {
	size   int64 // the most that it can yield
	limit  int64
	source io.Reader
	call   *call
	due    time.Time // set by the first read, as waiting for a turn is not the client's fault
}

func (c *call) body(limit int64) (*body, error) {
	b := &body{size: c.r.ContentLength, limit: limit, call: c}
	if b.size > limit {
		c.w.Header().Set("Connection", "close") // Or package http would wait for a short body before it answers.
		return nil, b.tooLarge()
	}
	if b.size < 0 {
		b.size = limit
	}
	b.source = http.MaxBytesReader(c.w, c.r.Body, b.size)
	return b, nil
}

// admit waits until the user has room for the body, which they hold until leave.
func (s *Server) admit(c *call, limit int64) (b *body, leave func(), err error) {
	if b, err = c.body(limit); err != nil {
		return nil, nil, err
	}
	release, err := c.pass(c.load.bodies, b.size)
	if err != nil {
		return nil, nil, err
	}
	return b, func() { release(); s.rest.postpone() }, nil
}

// withJSON makes a handler of one that takes a decoded body, which keeps its room until the answer.
func withJSON[T any](s *Server, handle func(*call, T) error) handler {
	return func(c *call) error {
		body, leave, err := s.admit(c, api.MaxJSONBytes)
		if err != nil {
			return err
		}
		defer leave()
		var request T
		if err := body.decodeJSON(&request); err != nil {
			return err
		}
		return handle(c, request)
	}
}

// maxSmallJSONBytes is small because anyone may send such a body, to sign in.
const maxSmallJSONBytes = 16 << 10

// withSmallJSON is [withJSON] for a body that needs no turn.
func withSmallJSON[T any](handle func(*call, T) error) handler {
	return func(c *call) error {
		body, err := c.body(maxSmallJSONBytes)
		if err != nil {
			return err
		}
		var request T
		if err := body.decodeJSON(&request); err != nil {
			return err
		}
		return handle(c, request)
	}
}

func (b *body) Read(into []byte) (int, error) {
	defer b.call.watchdog.pause()()
	b.call.pace(b.call.received)
	now, stall := time.Now(), time.Duration(b.call.limits.StallTimeout)
	if b.due.IsZero() {
		// A time that overflowed would have passed already.
		allowed := min(float64(b.call.limits.BodyTimePerMiB)*float64(b.limit>>20), math.MaxInt64/2)
		b.due = now.Add(stall + time.Duration(allowed))
	}
	b.setDeadline(now.Add(min(stall, b.due.Sub(now))))
	n, err := b.source.Read(into)
	b.call.received += int64(n)
	if err == nil {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		b.setDeadline(time.Time{}) // Left in place, it would cancel a request that takes long to answer.
		return n, io.EOF
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return n, b.tooLarge()
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, api.Errorf(api.CodeTimeout, "the request's body stalled or came too slowly; send it again")
	}
	return n, api.Errorf(api.CodeInvalid, "the request's body broke off; send it again")
}

func (b *body) setDeadline(at time.Time) {
	_ = b.call.control.SetReadDeadline(at) // A recorder has no deadlines.
}

func (b *body) tooLarge() error {
	return api.Errorf(api.CodeTooLarge, "the request's body is over this route's limit of %d bytes", b.limit)
}
