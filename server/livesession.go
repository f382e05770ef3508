package server

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/coder/websocket"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/live"
)

// ServeSession runs a session with a live space on any connection, which it closes, and returns
// why that ended. A caller that is not let in gets no frame, and the error is an *api.Error.
func (s *Server) ServeSession(ctx context.Context, token, space string, conn oplog.Conn) error {
	defer conn.Close()
	caller, err := s.enter(ctx, token, space)
	if err != nil {
		return err
	}
	if !caller.Space.Live() {
		return errNotLive
	}
	leave, err := s.enterSession(caller.User)
	if err != nil {
		return err
	}
	defer leave()
	return s.runSession(ctx, token, caller.Space, conn)
}

func (s *Server) enterSession(user core.User) (leave func(), _ error) {
	sessions := s.users.get(user.ID).sessions
	if !sessions.TryAcquire(1) {
		return nil, tooMany(pollRetryAfter, "this account already has %d live sessions; end one, or try again later", s.limits.SessionsPerUser)
	}
	return func() { sessions.Release(1) }, nil
}

func (s *Server) runSession(ctx context.Context, token string, space core.Space, conn oplog.Conn) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(s.running, func() { stop(live.ErrStopping) })()
	err := s.live.Serve(ctx, space.ID, func(ctx context.Context) (auth.Pass, error) {
		pass, err := s.reenter(ctx, token, space)
		if err == nil {
			s.lastUsed.note(pass.Device)
		}
		pass.Scope = s.usable(pass.Scope)
		return pass, err
	}, conn)
	s.log.Debug("a live session ended", "space", space.Name, "why", err)
	return err
}

func (s *Server) openSocket(c *call) error {
	if c.r.Header["Origin"] != nil {
		return api.Errorf(api.CodeForbidden, "a web page cannot open a live session; connect without an Origin header")
	}
	if c.r.Header.Get("Sec-WebSocket-Key") == "" {
		return api.Errorf(api.CodeInvalid, "this route is a WebSocket; if a proxy is in between, have it pass the headers Upgrade and Connection on")
	}
	leave, err := s.enterSession(c.user)
	if err != nil {
		return err
	}
	defer leave()
	ws, err := websocket.Accept(c.w, c.r, nil)
	if err != nil {
		c.status = http.StatusBadRequest // Accept has said why.
		return api.Errorf(api.CodeInvalid, "%v", err)
	}
	c.status = http.StatusSwitchingProtocols
	defer c.watchdog.pause()() // A session's commits have a deadline of their own.
	ws.SetReadLimit(oplog.MaxFrameBytes)
	conn := &socket{ws: ws, room: c.load.pushes, leave: func() {}}
	defer conn.Close()
	_ = s.runSession(c.ctx, bearerToken(c.r), c.space, conn) // The client has been told.
	return nil
}

// socket is an oplog.Conn with one frame in each binary message.
type socket struct {
	ws *websocket.Conn
	// A large frame needs room, which it keeps until the next is read.
	room  gate
	leave func()
}

// ordinaryFrame is more than a save with its inline blobs takes.
const ordinaryFrame = 2 << 20

func (s *socket) Read(ctx context.Context) ([]byte, error) {
	s.leave()
	s.leave = func() {}
	kind, message, err := s.ws.Reader(ctx)
	if err != nil {
		return nil, err
	}
	if kind != websocket.MessageBinary {
		return nil, errors.Join(errors.New("a text message came"), s.ws.Close(websocket.StatusUnsupportedData, "frames are binary messages"))
	}
	start, err := io.ReadAll(io.LimitReader(message, ordinaryFrame))
	if err != nil || len(start) < ordinaryFrame {
		return start, err
	}
	leave, err := s.room.enter(ctx, oplog.MaxFrameBytes)
	if err != nil {
		return nil, err
	}
	s.leave = leave
	rest, err := io.ReadAll(message)
	return append(start, rest...), err
}

func (s *socket) Write(ctx context.Context, frame []byte) error {
	return s.ws.Write(ctx, websocket.MessageBinary, frame)
}

func (s *socket) Close() error {
	s.leave()
	return s.ws.CloseNow()
}
