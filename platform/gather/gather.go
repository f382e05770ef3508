// Package gather joins the records of a TLS connection into large writes.
//
// Package tls makes a system call for each 16 KiB, which costs more than encrypting them.
package gather

import (
	"net"
	"sync"
	"time"
)

const (
	// A write of fullRecord bytes or more is nearly always followed at once by another.
	fullRecord = 16 << 10
	// longestHold is for when it is not.
	longestHold = 2 * time.Millisecond
)

type buffer [256 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// Conn returns a connection to put beneath TLS. It sends a short record at once, with all before it.
func Conn(plain net.Conn) net.Conn { return &conn{Conn: plain} }

// Listener applies [Conn] to what it accepts.
type Listener struct{ net.Listener }

// Accept implements [net.Listener].
func (l Listener) Accept() (net.Conn, error) {
	plain, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return Conn(plain), nil
}

type conn struct {
	net.Conn

	mu    sync.Mutex
	held  []byte // in one of the buffers, or nil
	timer *time.Timer
	err   error // of a write whose caller may have gone
}

func (c *conn) Write(record []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.held)+len(record) > len(buffer{}) {
		c.flush()
	}
	switch {
	case c.err != nil:
	case c.held == nil && (len(record) < fullRecord || len(record) > len(buffer{})):
		return c.Conn.Write(record)
	case c.held == nil:
		c.held = buffers.Get().(*buffer)[:0]
		c.held = append(c.held, record...)
		c.timer = time.AfterFunc(longestHold, c.flushLate)
	default:
		if c.held = append(c.held, record...); len(record) < fullRecord {
			c.flush()
		}
	}
	if c.err != nil {
		return 0, c.err
	}
	return len(record), nil
}

func (c *conn) flushLate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flush()
}

func (c *conn) flush() {
	if c.held == nil {
		return
	}
	c.timer.Stop()
	_, c.err = c.Conn.Write(c.held)
	buffers.Put((*buffer)(c.held[:cap(c.held)]))
	c.held = nil
}
