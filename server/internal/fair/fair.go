// Package fair shares the metadata store between accounts.
//
// Each account has a few calls in the store at a time, and queues the rest on its own, so
// another's call waits for few. While other accounts are present, one that keeps the
// store busy must also rest between calls, which leaves them processors and flushes.
package fair

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	// Writes share one drive, and a lane of them may be busy for this part of the time.
	writePart = 0.5
	// Reads share the processors, and a lane of them may have this part of all.
	readPart = 0.125
	// burst is how long a lane may work before it must rest. Ordinary work stays within it.
	burst = 500 * time.Millisecond
)

// Store is what the accounts share.
type Store struct {
	width   int64
	present atomic.Int64 // accounts with a request under way
}

// New gives each of an account's lanes room for width calls at a time.
func New(width int) *Store { return &Store{width: int64(width)} }

// Share is one account's part of the store.
type Share struct {
	// Each has a lane of its own for reading, so that the account's saves pass its long
	// listings, and so do the many short calls of a search.
	Ordinary, Listings, Searches core.Turns

	store    *Store
	requests atomic.Int64
}

// NewShare is called once for each account.
func (s *Store) NewShare() *Share {
	writes := s.newLane(writePart)
	kind := func() turns { return turns{s.newLane(min(1, readPart*float64(runtime.GOMAXPROCS(0)))), writes} }
	return &Share{Ordinary: kind(), Listings: kind(), Searches: kind(), store: s}
}

// Attend counts the account as present until leave. An agent that waits for changes is.
func (s *Share) Attend() (leave func()) {
	if s.requests.Add(1) == 1 {
		s.store.present.Add(1)
	}
	return func() {
		if s.requests.Add(-1) == 0 {
			s.store.present.Add(-1)
		}
	}
}

type turns struct{ reads, writes *lane }

func (t turns) Take(ctx context.Context, writes bool) (done func(), err error) {
	if writes {
		return t.writes.enter(ctx)
	}
	return t.reads.enter(ctx)
}

type lane struct {
	store     *Store
	room      *semaphore.Weighted
	allowance *rate.Limiter // in microseconds
}

func (s *Store) newLane(part float64) *lane {
	perSecond := rate.Limit(part * float64(s.width*time.Second.Microseconds()))
	return &lane{store: s, room: semaphore.NewWeighted(s.width), allowance: rate.NewLimiter(perSecond, int(burst.Microseconds()))}
}

func (l *lane) enter(ctx context.Context) (done func(), err error) {
	if err := l.room.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	start := time.Now()
	return func() {
		if rest := l.charge(time.Since(start)); rest > 0 {
			time.AfterFunc(rest, func() { l.room.Release(1) })
		} else {
			l.room.Release(1)
		}
	}, nil
}

// charge returns how long the room stays taken after a call. One long call costs no more than the burst.
func (l *lane) charge(took time.Duration) (rest time.Duration) {
	if l.store.present.Load() < 2 {
		return 0
	}
	return l.allowance.ReserveN(time.Now(), int(min(took, burst).Microseconds())).Delay()
}
