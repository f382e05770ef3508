package replica

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

const serverURL = "http://localhost"

var errDown = errors.New("the network is down")

// link is one member's way to the server, without a socket.
type link struct {
	*client.Client
	team     *team
	token    string
	down     atomic.Bool
	requests atomic.Int64
	hangUp   atomic.Pointer[context.CancelFunc]
	// meddle sees each frame of either side, and may change it. If it returns false the frame is lost.
	meddle atomic.Pointer[func(*oplog.Frame) bool]
	forged atomic.Pointer[[]byte] // in place of the server's base
}

func (l *link) signIn(token string) {
	l.token, l.Client = token, client.New(serverURL, token, l).In("studio")
}

func (l *link) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.requests.Add(1); l.down.Load() {
		return nil, errDown
	}
	r = r.Clone(r.Context())
	if r.RemoteAddr = "127.0.0.1:1"; r.Body == nil {
		r.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	l.team.server.Load().ServeHTTP(answer, r)
	return answer.Result(), nil
}

func (l *link) Base(ctx context.Context) ([]byte, core.Position, error) {
	snapshot, at, err := l.Client.Base(ctx)
	if forged := l.forged.Load(); forged != nil {
		snapshot = *forged
	}
	return snapshot, at, err
}

func (l *link) Dial(ctx context.Context) (oplog.Conn, error) {
	if _, err := l.Space(ctx); err != nil { // as the handshake would be refused
		return nil, err
	}
	open, hangUp := context.WithCancel(context.Background())
	l.hangUp.Store(&hangUp)
	up, down := make(chan []byte, 64), make(chan []byte, 64)
	go l.team.server.Load().ServeSession(open, l.token, "studio", pipe{l, open, hangUp, up, down}) //nolint:errcheck // the client is told
	return pipe{l, open, hangUp, down, up}, nil
}

func (l *link) cut() {
	if hangUp := l.hangUp.Load(); hangUp != nil {
		(*hangUp)()
	}
}

func (l *link) onFrame(meddle func(*oplog.Frame) bool) {
	if l.meddle.Store(&meddle); meddle == nil {
		l.meddle.Store(nil)
	}
}

// pipe is one end of a connection. What was written before it closed can still be read.
type pipe struct {
	link    *link
	open    context.Context
	hangUp  context.CancelFunc
	in, out chan []byte
}

func (p pipe) Read(ctx context.Context) ([]byte, error) {
	select {
	case frame := <-p.in:
		return frame, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-p.open.Done():
		if len(p.in) > 0 {
			return <-p.in, nil
		}
		return nil, io.EOF
	}
}

func (p pipe) Write(ctx context.Context, data []byte) error {
	if p.open.Err() != nil {
		return io.ErrClosedPipe
	}
	if meddle := p.link.meddle.Load(); meddle != nil {
		frame, err := oplog.DecodeFrame(data)
		if err != nil || !(*meddle)(&frame) {
			return err
		}
		data = frame.Encode()
	}
	select {
	case p.out <- data:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p pipe) Close() error {
	p.hangUp()
	return nil
}
