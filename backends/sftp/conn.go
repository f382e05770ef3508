package sftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

const (
	packetSize      = 32 << 10 // the most that every server takes
	packetsInFlight = 128      // for each file: twice an SSH window
)

var errSilent = errors.New("the server did not answer in time (see the option timeout)")

// conn is one SSH connection with one SFTP session, shared by many calls. It is
// cut once the session has said nothing for the timeout, so no request hangs,
// and no transfer is too slow.
type conn struct {
	*sftp.Client
	ctx     context.Context // its end closes the socket
	cut     context.CancelCauseFunc
	timeout time.Duration
	silence *time.Timer
	calls   int // guarded by the pool's lock
}

func newConn(ctx context.Context, timeout time.Duration) *conn {
	c := &conn{timeout: timeout}
	c.ctx, c.cut = context.WithCancelCause(ctx)
	c.silence = time.AfterFunc(timeout, func() { c.cut(errSilent) })
	return c
}

// lost returns why the connection ended, or nil.
func (c *conn) lost() error { return context.Cause(c.ctx) }

func (c *conn) startSession(client *ssh.Client) error {
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	in, inErr := session.StdinPipe()
	out, outErr := session.StdoutPipe()
	if err := errors.Join(inErr, outErr, session.RequestSubsystem("sftp")); err != nil {
		return err
	}
	stream := stream{c, in, out}
	c.Client, err = sftp.NewClientPipe(stream, stream, sftp.MaxPacket(packetSize), sftp.MaxConcurrentRequestsPerFile(packetsInFlight))
	return err
}

// keepAlive gives an idle session something to answer, without waking a disk. It asks
// the SFTP server, not sshd, which goes on answering while that hangs on a dead disk.
func (c *conn) keepAlive() {
	defer c.silence.Stop()
	for {
		select {
		case <-time.After(c.timeout / 4):
			_, _ = c.RealPath("/") // Any answer will do.
		case <-c.ctx.Done():
			return
		}
	}
}

// stream carries the session, and marks the connection as lost before any call learns of it.
type stream struct {
	conn *conn
	in   io.Writer
	out  io.Reader
}

func (s stream) Read(p []byte) (int, error) {
	n, err := s.out.Read(p)
	s.conn.silence.Reset(s.conn.timeout)
	return n, s.check(err)
}

func (s stream) Write(p []byte) (int, error) {
	n, err := s.in.Write(p)
	return n, s.check(err)
}

// Close is called by the client when it cannot make sense of the server.
func (s stream) Close() error {
	s.conn.cut(errors.New("the server broke the SFTP protocol"))
	return nil
}

// check hides io.EOF, which the client would take for the end of a file or a folder.
func (s stream) check(err error) error {
	if err == nil {
		return nil
	}
	s.conn.cut(fmt.Errorf("the session ended (%s)", err.Error()))
	return s.conn.lost()
}
