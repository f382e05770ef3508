package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

const (
	helloTimeout = 30 * time.Second
	byeTimeout   = 2 * time.Second
	// A frame must be taken within writeTimeout, and timePerMiB for each MiB of it.
	writeTimeout = time.Minute
	timePerMiB   = 30 * time.Second
	// silenceLimit is long, since a large push on a slow link keeps the answers to pings behind it.
	silenceLimit = 10 * time.Minute
	pingEvery    = 20 * time.Second
	// recheckEvery is how long a session may outlive its access.
	recheckEvery = 2 * time.Second

	digestEvery    = 10 * time.Minute
	digestEveryOps = 10_000
)

// Access reads afresh what a session's credential may do. It is an *api.Error if that is nothing.
type Access func(context.Context) (auth.Pass, error)

// MergesOf returns the patterns of the files that a space merges.
func MergesOf(space core.Space) oplog.Merges {
	return strings.FieldsFunc(space.Merges, func(r rune) bool { return r == '\n' })
}

// session is one client's connection. One goroutine reads its frames and waits for its pushes.
// Another does all the writing, and alone has the fields from caller on.
type session struct {
	*space
	conn    oplog.Conn
	access  Access
	woken   chan struct{}
	answers chan oplog.Frame // Committed and Digested stand for the latest of each

	caller   auth.Pass
	at       core.Position // of the last whole commit that the client has
	restarts int           // of the feed, when at was last found in the store
	// allowance is how many more ops the client may be sent before a base is cheaper. It ends with the first digest.
	allowance   int64
	sinceDigest int

	checked, pinged, digested time.Time
}

// Serve runs a session until either side ends it, and returns why. It leaves conn open.
func (h *Host) Serve(ctx context.Context, id core.SpaceID, access Access, conn oplog.Conn) error {
	s, err := h.use(id)
	if err != nil {
		return err
	}
	defer s.release()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(h.running, func() { stop(ErrStopping) })()
	c := &session{space: s, conn: conn, access: access, woken: make(chan struct{}, 1), answers: make(chan oplog.Frame, 1)}
	if err := c.greet(running); err != nil {
		return c.sayBye(running, err)
	}
	defer s.listen(c)()

	// A connection closes if a read is cancelled, so that is left until after the Bye.
	reading, stopReading := context.WithCancel(context.WithoutCancel(running))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		stop(c.receive(reading))
	}()
	defer func() { stopReading(); <-ended }()
	return c.sayBye(running, c.send(running))
}

// connError is a failure of the connection, after which there is nobody to tell.
type connError struct{ error }

func (e connError) Unwrap() error { return e.error }

var errClientLeft = connError{errors.New("the client ended the session")}

func (c *session) sayBye(ctx context.Context, why error) error {
	why = cmp.Or(context.Cause(ctx), why)
	if _, broken := errors.AsType[connError](why); !broken {
		bye := c.explain(ctx, oplog.Bye, why)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), byeTimeout)
		defer cancel()
		_ = c.conn.Write(ctx, bye.Encode()) // The session ends either way.
	}
	return why
}

// explain words a failure for the client. What is not meant for it goes to the log.
func (c *session) explain(ctx context.Context, kind oplog.FrameKind, err error) oplog.Frame {
	if r := asRefusal(err); r != nil {
		return oplog.Frame{Kind: kind, Reason: r.reason, Op: r.op, Message: r.message}
	}
	message := "the server cannot do that for now, and its log says why; try again"
	if meant, ok := errors.AsType[*api.Error](err); ok {
		message = meant.Message
	} else if ctx.Err() == nil {
		c.Failed(err)
	}
	return oplog.Frame{Kind: kind, Reason: oplog.ReasonUnavailable, Message: message}
}

func (c *session) wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

func (c *session) read(ctx context.Context, timeout time.Duration) (oplog.Frame, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	data, err := c.conn.Read(ctx)
	if err != nil {
		return oplog.Frame{}, connError{err}
	}
	frame, err := oplog.DecodeFrame(data)
	if err != nil {
		return frame, refuse(oplog.ReasonInvalid, core.OpID{}, "%v", err)
	}
	return frame, nil
}

// write gives a frame that is under way as the session ends a moment more, or no Bye could follow it.
func (c *session) write(ctx context.Context, frame oplog.Frame) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	data := frame.Encode()
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout+timePerMiB*time.Duration(len(data)>>20))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(byeTimeout, cancel) })()
	if err := c.conn.Write(writing, data); err != nil {
		return connError{err}
	}
	return nil
}

// current returns what the credential may do now, or ends the session.
func (c *session) current(ctx context.Context) (auth.Pass, error) {
	caller, err := c.access(ctx)
	if lapse, ok := errors.AsType[*api.Error](err); ok && lapse.Code != api.CodeUnavailable {
		return caller, refuse(oplog.ReasonRevoked, core.OpID{}, "%s", lapse.Message)
	}
	return caller, err
}

// recheck looks at the session's access if that is due.
func (c *session) recheck(ctx context.Context) error {
	if time.Since(c.checked) < recheckEvery {
		return nil
	}
	was := c.caller
	now, err := c.current(ctx)
	if err != nil {
		return err
	}
	c.caller, c.checked = now, time.Now()
	if now.Scope == was.Scope && slices.Equal(MergesOf(now.Space), MergesOf(was.Space)) {
		return nil
	}
	return c.welcome(ctx, now.Space.Head)
}
