package client

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// LowestRate is the least, in bytes a second, at which a batch is sure to meet the server's deadlines.
const LowestRate = 64_000

// Limit caps the bytes a second that go each way, over all the connections that share it.
// The zero value is no limit. It is safe for concurrent use.
type Limit struct {
	setting  sync.Mutex
	pace     atomic.Pointer[pace] // nil while there is no limit
	up, down turnstile
	// pulse counts paced bytes too, as a buffer of them can take longer than linkSilence to leave.
	pulse pulse
}

// Set changes the rate at once, also for transfers under way. Zero lifts the
// limit, and less than [LowestRate] counts as that.
func (l *Limit) Set(bytesPerSecond int64) {
	var next *pace
	var turns int64
	if bytesPerSecond > 0 {
		next = newPace(max(bytesPerSecond, LowestRate))
		turns = next.rate / LowestRate
	}
	l.setting.Lock()
	defer l.setting.Unlock()
	if before := l.pace.Load(); before == nil || next == nil || before.rate != next.rate {
		l.pace.Store(next)
		if before != nil {
			close(before.replaced)
		}
		l.up.resize(turns)
		l.down.resize(turns)
	}
}

// pace is one setting of a limit.
type pace struct {
	rate int64
	// piece is the most that a connection moves before the others have had a go.
	piece    int
	up, down *rate.Limiter
	replaced chan struct{}
}

func newPace(bytesPerSecond int64) *pace {
	piece := int(min(bytesPerSecond/50, 256<<10))
	burst := max(2*piece, int(min(bytesPerSecond/25, 1<<30))) // makes up for timers that fire late
	bucket := func() *rate.Limiter { return rate.NewLimiter(rate.Limit(bytesPerSecond), burst) }
	return &pace{rate: bytesPerSecond, piece: piece, up: bucket(), down: bucket(), replaced: make(chan struct{})}
}

func (p *pace) spend(bucket *rate.Limiter, bytes int) {
	if delay := bucket.ReserveN(time.Now(), bytes).Delay(); delay > 0 {
		select {
		case <-time.After(delay):
		case <-p.replaced:
		}
	}
}

// receiveBuffer is how much a socket may take in ahead of its reader, which the
// sender would deliver at the link's full speed. Zero leaves that to the system,
// since a fixed size would hold a high rate back.
func (p *pace) receiveBuffer() int {
	if p == nil || p.rate > 4<<20 {
		return 0
	}
	return int(max(p.rate/8, 64<<10))
}

// pacedConn lies beneath TLS and all buffers, so it counts what the network carries.
type pacedConn struct {
	net.Conn
	limit *Limit
}

// Read pays afterwards, so that a connection which waits for an answer holds nothing back.
func (c pacedConn) Read(into []byte) (int, error) {
	p := c.limit.pace.Load()
	if p == nil {
		return c.Conn.Read(into)
	}
	n, err := c.Conn.Read(into[:min(len(into), p.piece)])
	if n > 0 {
		p.spend(p.down, n)
		c.limit.pulse.beat()
	}
	return n, err
}

func (c pacedConn) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		piece := data[written:]
		if p := c.limit.pace.Load(); p != nil {
			piece = piece[:min(len(piece), p.piece)]
			p.spend(p.up, len(piece))
			c.limit.pulse.beat()
		}
		var n int
		n, err = c.Conn.Write(piece)
		written += n
	}
	return written, err
}
