package sim

import (
	"cmp"
	"errors"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"
)

var errCrashed = errors.New("crashed")

// life is one run of a process, from its start to its end or crash.
type life struct {
	name string
	dead atomic.Bool
	// joins means that it cannot be cleared away while any call of its own is held.
	joins bool
	// drafts are closed when it dies, as the system would.
	drafts sync.Map
}

// gate is a call that waits for its turn.
type gate struct {
	life  *life
	label string
	open  chan error
}

// scheduler runs in the test's own goroutine. All others are blocked whenever it decides anything.
type scheduler struct {
	dice    *rand.Rand
	started time.Time
	digest  hash.Hash64 // of all that happened
	trace   io.Writer
	waiting []*gate
	opening *gate
	// before may act just ahead of a gate's call, or return an error in its place.
	before func(*gate) error

	mu      sync.Mutex
	arrived []*gate
	knock   chan struct{}
}

func newScheduler(seed uint64, trace io.Writer) *scheduler {
	return &scheduler{
		dice: rand.New(rand.NewPCG(seed, 0)), started: time.Now(), digest: fnv.New64(), trace: trace,
		knock: make(chan struct{}, 1), before: func(*gate) error { return nil },
	}
}

func (s *scheduler) note(who, what string) {
	_, _ = io.WriteString(s.digest, who+what+time.Since(s.started).String())
	if s.trace != nil {
		fmt.Fprintf(s.trace, "%12s %-6s %s\n", time.Since(s.started), who, what)
	}
}

// pass blocks the calling goroutine until its turn.
func (s *scheduler) pass(l *life, label string) error {
	if l.dead.Load() {
		return errCrashed
	}
	g := &gate{l, label, make(chan error, 1)}
	s.mu.Lock()
	s.arrived = append(s.arrived, g)
	s.mu.Unlock()
	select {
	case s.knock <- struct{}{}:
	default:
	}
	return <-g.open
}

// settle waits until all else is blocked, and queues the new gates in an order
// that does not depend on which came first.
func (s *scheduler) settle() {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortStableFunc(s.arrived, func(a, b *gate) int {
		return cmp.Or(cmp.Compare(a.life.name, b.life.name), cmp.Compare(a.label, b.label))
	})
	s.waiting, s.arrived = append(s.waiting, s.arrived...), nil
	select {
	case <-s.knock:
	default:
	}
}

// openOne lets one call through, if any waits.
func (s *scheduler) openOne() bool {
	if len(s.waiting) == 0 {
		return false
	}
	i := s.dice.IntN(len(s.waiting))
	g := s.waiting[i]
	s.waiting = slices.Delete(s.waiting, i, i+1)
	s.opening = g
	err := s.before(g)
	if s.opening = nil; g.life.dead.Load() {
		err = errCrashed
	}
	if err != nil {
		s.note(g.life.name, g.label+": "+err.Error())
	} else {
		s.note(g.life.name, g.label)
	}
	g.open <- err
	return true
}

// idle lets time pass until a call arrives, or the given time.
func (s *scheduler) idle(until time.Time) {
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-s.knock:
	case <-timer.C:
	}
}

// kill fails every call of a life, now and later.
func (s *scheduler) kill(l *life) {
	if l.dead.Store(true); l.joins && s.opening != nil && s.opening.life == l {
		s.opening.open <- errCrashed
	}
	s.settle()
	s.waiting = slices.DeleteFunc(s.waiting, func(g *gate) bool {
		if g.life == l {
			g.open <- errCrashed
		}
		return g.life == l
	})
	s.settle()
	for draft := range l.drafts.Range {
		_ = draft.(io.Closer).Close() // most are closed already
	}
}

func (s *scheduler) chance(p float64) bool { return s.dice.Float64() < p }

func pick[T any](s *scheduler, from ...T) T { return from[s.dice.IntN(len(from))] }
