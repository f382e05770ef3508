package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

const (
	pingEvery = 20 * time.Second
	// A frame, or the answer to a push, must come within the session's patience.
	firstPatience = time.Minute
	lastPatience  = 16 * time.Minute
	// digestOverdue is a minute more than the server may take between two.
	digestOverdue = 11 * time.Minute
	// maxPongsUnanswered tells a server that withholds a digest from one that is gone, or on a slow link.
	maxPongsUnanswered = 3
)

var errSilent = errors.New("the server stopped answering")

// session is one connection. One goroutine takes in its frames, one pushes, and one pings and asks.
type session struct {
	*Replica
	conn     oplog.Conn
	patience time.Duration
	writing  chan struct{}
	pinged   signal
	refusals chan oplog.Frame

	// The receiver's own.
	head    int64 // the server's, when it last welcomed
	partial oplog.Frame

	askMu sync.Mutex
	asked question
}

// question is the digest that the session waits for, or had last.
type question struct {
	open     bool
	wanted   int // what its answer confirms
	pongs    int // since it was asked
	answered time.Time
}

// converse runs a session, and returns why it ended.
func (r *Replica) converse(ctx context.Context, patience time.Duration) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	hello := oplog.Frame{Kind: oplog.Hello}
	if err := r.with(ctx, lazily, func(s *store) error { hello.Replica, hello.At = s.ID, s.At; return nil }); err != nil {
		return err
	}
	conn, err := r.config.Server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	c := &session{
		Replica: r, conn: conn, patience: patience, writing: make(chan struct{}, 1), pinged: newSignal(), refusals: make(chan oplog.Frame, 1),
		asked: question{open: true, wanted: r.look().wanted},
	}
	if err := c.write(ctx, hello); err != nil {
		return err
	}
	var helpers sync.WaitGroup
	helpers.Go(func() { end(c.push(ctx)) })
	helpers.Go(func() { end(c.keepInTouch(ctx)) })
	// What the server said last counts for more than a write that failed because it then hung up.
	err = c.receive(ctx)
	if _, explained := errors.AsType[*mending](err); !explained && !isLasting(err) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	end(err)
	helpers.Wait()
	return err
}

func (c *session) write(ctx context.Context, frame oplog.Frame) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.patience, errSilent)
	defer cancel()
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return broken(ctx, c.conn.Write(ctx, frame.Encode()))
}

func (c *session) read(ctx context.Context) (oplog.Frame, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.patience, errSilent)
	defer cancel()
	data, err := c.conn.Read(ctx)
	if err != nil {
		return oplog.Frame{}, broken(ctx, err)
	}
	return oplog.DecodeFrame(data)
}

func broken(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(ctx), fmt.Errorf("the connection to the server was lost: %w", err))
}

func (c *session) receive(ctx context.Context) error {
	for {
		frame, err := c.read(ctx)
		if err != nil {
			return err
		}
		switch frame.Kind {
		case oplog.Welcome:
			err = c.welcomed(ctx, frame)
		case oplog.Committed:
			err = c.committed(ctx, frame)
		case oplog.Digested:
			err = c.digested(ctx, frame.Digest)
		case oplog.Refused:
			select {
			case c.refusals <- frame:
			default: // only one push was waiting for an answer
			}
		case oplog.Ping:
			c.pinged.raise()
		case oplog.Pong:
			if q := c.question(func(q *question) { q.pongs++ }); q.open && q.pongs > maxPongsUnanswered {
				err = c.mismatch(ctx, "the server does not send its digest")
			}
		case oplog.Bye:
			err = c.dismissed(ctx, frame)
		default:
			err = fmt.Errorf("the server sent a frame of kind %d, which is not for a client", frame.Kind)
		}
		if err != nil {
			return err
		}
	}
}

func (c *session) welcomed(ctx context.Context, welcome oplog.Frame) error {
	c.head = welcome.At.Seq
	err := c.with(ctx, flushed, func(s *store) error {
		if s.ID.IsZero() && welcome.Scope.Allows(core.ScopeWrite) {
			return &mending{why: "the server takes changes again", enrol: true}
		}
		if s.Scope != welcome.Scope {
			s.renew()
		}
		s.Scope, s.Merges = welcome.Scope, welcome.Merges
		return nil
	})
	if err != nil {
		return err
	}
	return c.resume(ctx)
}

func (c *session) committed(ctx context.Context, frame oplog.Frame) error {
	if frame.At.Seq <= c.head {
		c.question(func(q *question) { q.pongs = 0 }) // the first digest comes after all of these
	}
	frame.Ops, frame.Blobs = append(c.partial.Ops, frame.Ops...), append(c.partial.Blobs, frame.Blobs...)
	if c.partial = (oplog.Frame{}); frame.More {
		c.partial = frame
		return nil
	}
	err := c.take(ctx, frame)
	if errors.Is(err, oplog.ErrInvalid) || errors.Is(err, oplog.ErrEarly) {
		if !errors.Is(err, core.ErrNewerFormat) {
			return c.mismatch(ctx, "the server sent an op that does not fit: "+err.Error())
		}
	}
	return err
}

func (c *session) question(change func(*question)) question {
	c.askMu.Lock()
	defer c.askMu.Unlock()
	change(&c.asked)
	return c.asked
}

func (c *session) digested(ctx context.Context, theirs oplog.Digest) error {
	first, matches := !c.look().level, false
	err := c.with(ctx, lazily, func(s *store) error {
		// A server could answer each Hello and no more, so the first digest forgives nothing.
		if matches = s.agrees(theirs); matches && !first {
			s.Mismatches = 0
		}
		if matches {
			s.rebase()
		}
		if !first || len(s.unread) > 0 || s.overfull() {
			c.untidy.raise()
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !matches {
		return c.mismatch(ctx, "the server's digest differs")
	}
	q := c.question(func(q *question) { q.open, q.answered = false, time.Now() })
	c.update(func(v *view) { v.level, v.confirmed = true, q.wanted })
	return nil
}

// mismatch has the base fetched again, unless that was done for the last one.
func (c *session) mismatch(ctx context.Context, why string) error {
	return c.with(ctx, flushed, func(s *store) error {
		if s.Mismatches++; s.Mismatches%2 == 0 { // after a restart, it gets both tries again
			return fmt.Errorf("%w: %s", ErrDiverged, why)
		}
		return &mending{why: why, base: disputed}
	})
}

// dismissed says what a Bye leads to, or a refusal that is not about the ops.
func (c *session) dismissed(ctx context.Context, frame oplog.Frame) error {
	switch frame.Reason {
	case oplog.ReasonDuplicate, oplog.ReasonUnbound, oplog.ReasonForeign:
		return &mending{why: frame.Message, enrol: true}
	case oplog.ReasonDiverged:
		return &mending{why: frame.Message, enrol: true, base: restored}
	case oplog.ReasonBehind:
		return &mending{why: frame.Message, base: behind}
	case oplog.ReasonRevoked:
		// A request tells whether it is the device or the membership.
		if _, err := c.config.Server.Space(ctx); isLasting(err) {
			return err
		}
	}
	return fmt.Errorf("the server says: %s (%s)", frame.Message, frame.Reason)
}

// keepInTouch sends all the frames that are neither Hello nor Push.
func (c *session) keepInTouch(ctx context.Context) error {
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	for {
		v, next := c.watch()
		var due oplog.FrameKind
		c.question(func(q *question) {
			if !q.open && (v.wanted > q.wanted || time.Since(q.answered) >= digestOverdue) {
				*q, due = question{open: true, wanted: v.wanted}, oplog.AskDigest
			}
		})
		if due == 0 {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-next:
				continue
			case <-ticker.C:
				due = oplog.Ping
			case <-c.pinged:
				due = oplog.Pong
			}
		}
		if err := c.write(ctx, oplog.Frame{Kind: due}); err != nil {
			return err
		}
	}
}
