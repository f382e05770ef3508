package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	// maxCalls keeps the server's open files, and our buffers, within bounds.
	maxCalls = 64

	// A failed dial stands for a while. A refused sign-in stands for longer,
	// since a NAS bans an address that keeps trying.
	redialAfterOutage  = time.Second
	redialAfterRefusal = 2 * time.Minute
)

var errClosed = errors.New("the store is closed")

// pool spreads calls over a few connections, which it opens as the load asks.
// One is not enough: its window is 2 MiB, and OpenSSH serves nothing else during a flush.
type pool struct {
	dialer *dialer
	size   int
	calls  chan struct{}
	ctx    context.Context // ends every connection
	cancel context.CancelCauseFunc
	tasks  sync.WaitGroup

	mu       sync.Mutex
	conns    []*conn
	dialing  chan struct{} // closed when the dial in progress ends; nil if there is none
	dialErr  error
	redialAt time.Time
}

func newPool(dialer *dialer, size int) *pool {
	p := &pool{dialer: dialer, size: size, calls: make(chan struct{}, maxCalls)}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	return p
}

func (p *pool) close() {
	p.mu.Lock()
	p.cancel(errClosed)
	p.mu.Unlock()
	p.tasks.Wait()
}

// do runs work, again on another connection if its own drops. When ctx ends, do
// returns at once and leaves work to finish.
func (p *pool) do(ctx context.Context, work func(*conn) error) error {
	for drops := 0; ; drops++ {
		c, err := p.take(ctx)
		if err != nil {
			return err
		}
		done := make(chan error, 1)
		go func() {
			defer p.release(c)
			done <- work(c)
		}()
		select {
		case err = <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
		lost := c.lost()
		if err == nil || lost == nil {
			return err
		}
		// After a reboot every pooled connection is dead, and shows it only when used.
		if drops == p.size || errors.Is(lost, errSilent) {
			return fmt.Errorf("%w: the connection was lost: %w", core.ErrUnavailable, lost)
		}
	}
}

// take returns the least busy connection, which the caller must release.
func (p *pool) take(ctx context.Context) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case p.calls <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		c, dialing, err := p.choose()
		if c != nil {
			return c, nil
		}
		if err == nil {
			select {
			case <-dialing:
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		<-p.calls
		return nil, err
	}
}

// choose returns a connection, a dial to wait for, or why there is neither.
func (p *pool) choose() (*conn, <-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := context.Cause(p.ctx); err != nil {
		return nil, nil, err
	}
	p.conns = slices.DeleteFunc(p.conns, func(c *conn) bool { return c.lost() != nil })
	var best *conn
	if len(p.conns) > 0 {
		best = slices.MinFunc(p.conns, func(a, b *conn) int { return cmp.Compare(a.calls, b.calls) })
		best.calls++
	}
	wantMore := best == nil || best.calls > 1 && len(p.conns) < p.size
	if wantMore && p.dialing == nil && !time.Now().Before(p.redialAt) {
		p.dialing = make(chan struct{})
		p.tasks.Go(p.grow)
	}
	if best == nil && p.dialing == nil {
		return nil, nil, p.dialErr
	}
	return best, p.dialing, nil
}

func (p *pool) release(c *conn) {
	p.mu.Lock()
	c.calls--
	p.mu.Unlock()
	<-p.calls
}

func (p *pool) grow() {
	c, err := p.dialer.dial(p.ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err == nil:
		p.conns = append(p.conns, c)
		p.tasks.Go(c.keepAlive)
	case errors.Is(err, errSignIn):
		p.dialErr, p.redialAt = err, time.Now().Add(redialAfterRefusal)
	default:
		p.dialErr, p.redialAt = err, time.Now().Add(redialAfterOutage)
	}
	close(p.dialing)
	p.dialing = nil
}
