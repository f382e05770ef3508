package server

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// recheckEvery is how long a transfer may outlive its credential.
const recheckEvery = time.Second

// untilLapse runs a handler, and cuts its transfers off once the caller's credential
// or membership is revoked or expires. It asks only while bytes move, so waiting costs nothing.
func (s *Server) untilLapse(c *call, guarded route) error {
	r, w := c.r, c.w
	space := c.space
	check := func() error { return s.recheck(r, space, guarded.need) }
	in := &lapsingBody{r.Body, lapse{check: check, checked: time.Now()}}
	out := &lapsingWriter{w, lapse{check: check}}
	// Package http looks at the body of its own request afterwards, so that one stays as it is.
	c.r, c.w = new(*r), out
	c.r.Body = in
	err := guarded.handle(c)
	c.r, c.w = r, w
	return cmp.Or(in.refusal, out.refusal, err)
}

// lapse watches one direction of a call.
type lapse struct {
	check   func() error
	checked time.Time // zero until the first byte
	refusal error
}

func (l *lapse) happened() bool {
	switch now := time.Now(); {
	case l.checked.IsZero():
		l.checked = now
	case now.Sub(l.checked) >= recheckEvery:
		l.checked = now
		if refusal, ok := errors.AsType[*api.Error](l.check()); ok { // A store that fails has revoked nobody.
			l.refusal = refusal
		}
	}
	return l.refusal != nil
}

type lapsingBody struct {
	io.ReadCloser
	lapse
}

// Read asks afterwards, since the last bytes may have been long in coming.
func (b *lapsingBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if b.happened() {
		return 0, b.refusal
	}
	return n, err
}

type lapsingWriter struct {
	http.ResponseWriter
	lapse
}

func (w *lapsingWriter) Write(data []byte) (int, error) {
	if w.happened() {
		return 0, w.refusal
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap is for [http.ResponseController].
func (w *lapsingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
