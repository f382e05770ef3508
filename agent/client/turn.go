package client

import (
	"context"
	"errors"
	"slices"
	"sync"
)

const (
	// A request of up to smallBytes needs no turn.
	smallBytes = 512 << 10
	// One of up to mediumBytes has a spare turn, to overtake the batches of a long transfer.
	mediumBytes = 4 << 20
)

var errOutOfTurn = errors.New("the transfer has to wait its turn")

// turnstile lets only so many large requests share a limited rate. The server
// cuts off those that crawl, which a dozen side by side would.
type turnstile struct {
	mu      sync.Mutex
	room    int64   // 0 is room for all
	holders []*turn // oldest first
	changed chan struct{}
}

// turn is one try at a request.
type turn struct {
	at    *turnstile
	evict context.CancelCauseFunc
	size  int64
}

// pass runs a request that is safe to repeat, and that calls [turn.claim] as soon
// as it knows its size. If there is no room, or a lower limit takes the room
// away, the request is made again when its turn comes.
func (s *turnstile) pass(ctx context.Context, request func(context.Context, *turn) error) error {
	for size := int64(0); ; {
		try, evict := context.WithCancelCause(ctx)
		t := &turn{at: s, evict: evict}
		err := t.await(try, size)
		if err == nil {
			err = request(try, t)
		}
		t.end()
		if !errors.Is(err, errOutOfTurn) {
			return err
		}
		size = t.size
	}
}

// resize sends the newest holders back to wait, if they no longer fit.
func (s *turnstile) resize(room int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.room = room
	for room > 0 && int64(len(s.holders)) > room {
		last := len(s.holders) - 1
		s.holders[last].evict(errOutOfTurn)
		s.holders = s.holders[:last]
	}
	s.announce()
}

func (s *turnstile) announce() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// claim does not wait.
func (t *turn) claim(size int64) error {
	if t.take(size) != nil {
		return errOutOfTurn
	}
	return nil
}

func (t *turn) await(ctx context.Context, size int64) error {
	for changed := t.take(size); changed != nil; changed = t.take(size) {
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// take returns nil if the request may go on, and else a channel that is closed when there may be room.
func (t *turn) take(size int64) <-chan struct{} {
	if size <= smallBytes {
		return nil
	}
	s := t.at
	s.mu.Lock()
	defer s.mu.Unlock()
	t.size = size
	switch taken := int64(len(s.holders)); {
	case slices.Contains(s.holders, t):
		return nil
	case s.room == 0, taken < s.room, taken == s.room && size <= mediumBytes:
		s.holders = append(s.holders, t)
		return nil
	case s.changed == nil:
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (t *turn) end() {
	t.evict(nil)
	s := t.at
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.holders, t); i >= 0 {
		s.holders = slices.Delete(s.holders, i, i+1)
		s.announce()
	}
}
