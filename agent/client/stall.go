package client

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

// A request has no deadline, since a slow link is no fault. It is given up when
// no byte has moved for linkSilence on any request, or for requestSilence on its
// own, which may be waiting its turn behind the others.
const (
	linkSilence    = 45 * time.Second
	requestSilence = 5 * time.Minute
)

var errSilent = errors.New("the server stopped answering")

// pulse is when a byte last moved.
type pulse struct {
	mu sync.Mutex
	at time.Time
}

func (p *pulse) beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.at = time.Now()
}

func (p *pulse) silence() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.at)
}

// watch ends one request when it stalls.
type watch struct {
	link   *pulse
	moved  func(bytes int)
	own    pulse
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer // nil once the request has ended
}

func (p *pulse) watch(ctx context.Context) (context.Context, *watch) {
	w := &watch{link: p, moved: func(bytes int) { transfer.Count(ctx, bytes) }}
	watched, cancel := context.WithCancelCause(ctx)
	w.cancel = cancel
	w.own.beat()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(linkSilence, w.check)
	return watched, w
}

func (w *watch) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	left := min(linkSilence-w.link.silence(), requestSilence-w.own.silence())
	if left <= 0 {
		w.cancel(errSilent)
	} else if w.timer != nil {
		w.timer.Reset(left)
	}
}

func (w *watch) beat() {
	w.link.beat()
	w.own.beat()
}

func (w *watch) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
	w.cancel(nil)
}

type watchedReader struct {
	io.Reader
	watch *watch
}

func (r watchedReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if n > 0 {
		r.watch.beat()
		r.watch.moved(n)
	}
	return n, err
}

// loan lends the caller's buffers to net/http, which may go on reading a body
// after it has returned the answer.
type loan struct {
	watch *watch

	mu    sync.Mutex
	parts [][]byte // nil once recalled
}

func (l *loan) length() (n int64) {
	for _, part := range l.parts {
		n += int64(len(part))
	}
	return n
}

func (l *loan) reader() io.ReadCloser {
	l.mu.Lock()
	defer l.mu.Unlock()
	return io.NopCloser(watchedReader{&loanReader{l, slices.Clone(l.parts)}, l.watch})
}

func (l *loan) recall() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.parts = nil
}

type loanReader struct {
	loan *loan
	rest net.Buffers
}

func (r *loanReader) Read(into []byte) (int, error) {
	r.loan.mu.Lock()
	defer r.loan.mu.Unlock()
	if r.loan.parts == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	return r.rest.Read(into)
}
