// Package fair shares the metadata store, and the machine, between accounts.
//
// Each account has a few calls in the store at a time, and queues the rest on its own, so
// another's call waits for few. While other accounts are present, two more rules hold. One
// that keeps the store busy rests between calls, and is then heavy, as is one that moves a
// large body. A heavy account gives way while one that is not writes.
package fair

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/lull"
)

const (
	// Writes share one drive, and a lane of them may be busy for this part of the time.
	writePart = 0.5
	// Reads share the processors, and a lane of them may have this part of all.
	readPart = 0.125
	// burst is how long a lane may work before it must rest. Ordinary work stays within it.
	burst = 500 * time.Millisecond

	heavyFor = time.Second
	// afterWrite covers the step that follows in a save: its commit, or its way to another machine.
	afterWrite = 25 * time.Millisecond
)

// Store is what the accounts share.
type Store struct {
	width   int64
	present atomic.Int64 // accounts with a request under way
	saving  lull.Lull
}

// New gives each of an account's lanes room for width calls at a time.
func New(width int) *Store { return &Store{width: int64(width)} }

func (s *Store) shared() bool { return s.present.Load() > 1 }

// Share is one account's part of the store.
type Share struct {
	// Each has a lane of its own for reading, so that the account's saves pass its long
	// listings, and so do the many short calls of a search.
	Ordinary, Listings, Searches core.Turns

	store    *Store
	requests atomic.Int64
	heavy    lull.Timer
}

// NewShare is called once for each account.
func (s *Store) NewShare() *Share {
	share := &Share{store: s}
	writes := s.newLane(writePart)
	kind := func() turns {
		return turns{share, s.newLane(min(1, readPart*float64(runtime.GOMAXPROCS(0)))), writes}
	}
	share.Ordinary, share.Listings, share.Searches = kind(), kind(), kind()
	return share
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

// GiveWay is called before each step of a large transfer.
func (s *Share) GiveWay() {
	if s.store.shared() {
		s.heavy.Set(heavyFor)
		s.store.saving.GiveWay()
	}
}

type lane struct {
	room      *semaphore.Weighted
	allowance *rate.Limiter // in microseconds
}

func (s *Store) newLane(part float64) lane {
	perSecond := rate.Limit(part * float64(s.width*time.Second.Microseconds()))
	return lane{semaphore.NewWeighted(s.width), rate.NewLimiter(perSecond, int(burst.Microseconds()))}
}

type turns struct {
	*Share
	reads, writes lane
}

func (t turns) Take(ctx context.Context, writes bool) (done func(), err error) {
	l := t.reads
	if writes {
		l = t.writes
	}
	if err := l.room.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if !t.store.shared() {
		return func() { l.room.Release(1) }, nil
	}
	saves := writes && t.heavy.Left() <= 0
	if saves {
		t.store.saving.Keep(lull.Patience)
	} else if t.heavy.Left() > 0 {
		t.store.saving.GiveWay()
	}
	start := time.Now()
	return func() {
		if saves {
			t.store.saving.Keep(afterWrite)
		}
		t.leave(l, time.Since(start))
	}, nil
}

// leave frees a lane once it has rested for the call. One long call costs no more than the burst.
func (s *Share) leave(l lane, took time.Duration) {
	rest := l.allowance.ReserveN(time.Now(), int(min(took, burst).Microseconds())).Delay()
	if rest == 0 {
		l.room.Release(1)
		return
	}
	s.heavy.Set(rest + heavyFor)
	time.AfterFunc(rest, func() { l.room.Release(1) })
}
