package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

var frameNames = map[oplog.FrameKind]string{
	oplog.Hello: "hello", oplog.Welcome: "welcome", oplog.Push: "push", oplog.Committed: "committed", oplog.Refused: "refused",
	oplog.AskDigest: "ask", oplog.Digested: "digest", oplog.Bye: "bye", oplog.Ping: "ping", oplog.Pong: "pong",
}

// liveServer is the space as one life of a replica reaches it.
type liveServer struct {
	*client.Client
	wire
}

// Enrol gives out a twin of the server's ID. Which of two ops wins follows from those, so they must come from the seed.
func (s liveServer) Enrol(ctx context.Context) (core.ReplicaID, error) {
	if _, err := s.Client.Enrol(ctx); err != nil {
		return core.ReplicaID{}, err
	}
	h := s.m.w.host
	twin := core.Replica{ID: s.m.seat.newID(), Space: h.space.ID, User: s.m.seat.account, Created: time.Now()}
	twin.ID[0] = twin.ID[15]
	return twin.ID, h.write(func(meta core.MetaStore) error { return meta.Enrol(h.w.ctx, twin) })
}

func (s liveServer) Dial(ctx context.Context) (oplog.Conn, error) {
	w, link := s.m.w, &s.m.link
	if err := w.pass(s.life, "send live"); err != nil {
		return nil, err
	}
	link.requests++
	if err := s.carry(ctx, "live"); err != nil {
		return nil, err
	}
	p := w.host.running
	if p == nil || link.portal != 0 {
		return nil, errLost
	}
	up, down := newLane(), newLane()
	go func() {
		_ = p.ServeSession(p.ctx, s.m.token, w.host.space.Name, &end{m: s.m, life: p.life, in: up, out: down}) // the client is told
	}()
	return &end{m: s.m, life: s.life, in: down, out: up}, nil
}

// lane is one direction of a session.
type lane struct {
	frames chan []byte
	closed chan struct{}
	close  func()
}

func newLane() *lane {
	l := &lane{frames: make(chan []byte, 1<<8), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	return l
}

// next hands over all that was sent before the lane closed.
func (l *lane) next(ctx context.Context) ([]byte, error) {
	select {
	case frame := <-l.frames:
		return frame, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-l.closed:
	}
	if len(l.frames) > 0 {
		return <-l.frames, nil
	}
	return nil, io.EOF
}

// end is one side of a machine's session. Each frame waits at a gate as it arrives,
// so what was sent can outlive its sender, and a cut can follow any frame.
type end struct {
	m       *machine
	life    *life
	in, out *lane
}

func (e *end) Read(ctx context.Context) ([]byte, error) {
	data, err := e.in.next(ctx)
	for e.m.link.silent && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(keepAlive + time.Nanosecond):
		}
	}
	what := "end"
	if err == nil {
		frame, _ := oplog.DecodeFrame(data) // the reader finds any flaw
		if what = frameNames[frame.Kind]; frame.Reason != "" {
			what += " " + string(frame.Reason)
		}
	}
	err = errors.Join(err, e.m.w.pass(e.life, fmt.Sprintf("frame %s of %s", what, e.m.name)), ctx.Err())
	if e.m.link.down || e.m.link.portal != 0 {
		err = errLost
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return data, nil
}

func (e *end) Write(ctx context.Context, frame []byte) error {
	if e.life.dead.Load() {
		return errCrashed
	}
	if e.life.name == e.m.name {
		e.m.seat.promise()
	}
	select {
	case <-e.out.closed:
		return errLost
	default:
	}
	select {
	case e.out.frames <- frame:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *end) Close() error {
	e.out.close()
	return nil
}
