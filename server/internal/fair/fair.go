// Package fair shares the metadata store between accounts.
//
// Each account has a few calls in the store at a time, and queues the rest on its own, so
// another's call waits for few. While other accounts are about, one that keeps
// the store busy must also rest between calls, which leaves them processors and flushes.
package fair

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// An account's calls may take this part of the time, after a burst that ordinary work stays within.
	part  = 0.5
	burst = time.Second
)

// Store is what the accounts share.
type Store struct {
	width   int64
	present atomic.Int64 // accounts with a request under way
}

// New gives each account width reads and width writes at a time.
func New(width int) *Store { return &Store{width: int64(width)} }

// Share is one account's. It implements core.Turns.
type Share struct {
	store         *Store
	reads, writes *semaphore.Weighted
	allowance     *rate.Limiter // in microseconds
	requests      atomic.Int64
}

// NewShare is called once for each account.
func (s *Store) NewShare() *Share {
	return &Share{
		store: s, reads: semaphore.NewWeighted(s.width), writes: semaphore.NewWeighted(s.width),
		allowance: rate.NewLimiter(rate.Limit(part*float64(s.width*time.Second.Microseconds())), int(burst.Microseconds())),
	}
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

func (s *Share) Take(ctx context.Context, writes bool) (done func(), err error) {
	lane := s.reads
	if writes {
		lane = s.writes
	}
	if err := lane.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	start := time.Now()
	return func() {
		if rest := s.charge(time.Since(start)); rest > 0 {
			time.AfterFunc(rest, func() { lane.Release(1) })
		} else {
			lane.Release(1)
		}
	}, nil
}

// charge returns how long the turn stays taken after a call. One long call costs no more than the burst.
func (s *Share) charge(took time.Duration) (rest time.Duration) {
	if s.store.present.Load() < 2 {
		return 0
	}
	return s.allowance.ReserveN(time.Now(), int(min(took, burst).Microseconds())).Delay()
}
