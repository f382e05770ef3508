package sqlstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var selectSpaces = newBatch(`SELECT ` + spaceColumns + ` FROM spaces WHERE id IN ({?})`)

func (s *Store) WaitForChange(ctx context.Context, space core.SpaceID, seen core.Position) error {
	w := &waiter{seen: seen, look: make(chan struct{}, 1)}
	s.waiters.add(space, w, s.poll) // before the first look, so that no change falls between
	defer s.waiters.remove(space, w)
	for {
		now, err := s.Space(ctx, space)
		if err != nil || w.missed(now.Head) {
			return err
		}
		select {
		case <-w.look:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// poll notices what other processes do, in one read for all who wait.
func (s *Store) poll(stop <-chan struct{}) {
	ticker := time.NewTicker(cmp.Or(s.options.Poll, time.Second))
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		heads := map[core.SpaceID]core.Position{}
		err := s.transact(context.Background(), Read, "poll spaces", func(tx txn) error {
			var space core.Space
			return inBatches(tx, selectSpaces, nil, s.waiters.spaces(), addID,
				tx.scanning(spaceFields(&space), func() { heads[space.ID] = space.Head }))
		})
		if err != nil {
			s.waiters.wakeAll() // Each looks for itself, and reports the error if it lasts.
			continue
		}
		s.waiters.wakeIf(func(space core.SpaceID, w *waiter) bool { return w.missed(heads[space]) })
	}
}

// waiter is one call of WaitForChange. Waking it only makes it look again.
type waiter struct {
	seen core.Position
	look chan struct{}
}

func (w *waiter) missed(head core.Position) bool {
	return head.Seq != w.seen.Seq || head.Epoch != w.seen.Epoch
}

func (w *waiter) wake() {
	select {
	case w.look <- struct{}{}:
	default:
	}
}

// waiters is everyone who waits. One poller runs for as long as there are any.
type waiters struct {
	mu          sync.Mutex
	bySpace     map[core.SpaceID][]*waiter
	stopPolling chan struct{}
}

func (ws *waiters) add(space core.SpaceID, w *waiter, poll func(stop <-chan struct{})) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(ws.bySpace) == 0 {
		ws.bySpace = map[core.SpaceID][]*waiter{}
		ws.stopPolling = make(chan struct{})
		go poll(ws.stopPolling)
	}
	ws.bySpace[space] = append(ws.bySpace[space], w)
}

func (ws *waiters) remove(space core.SpaceID, w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.bySpace[space] = slices.DeleteFunc(ws.bySpace[space], func(other *waiter) bool { return other == w })
	if len(ws.bySpace[space]) == 0 {
		delete(ws.bySpace, space)
	}
	if len(ws.bySpace) == 0 {
		close(ws.stopPolling)
	}
}

func (ws *waiters) spaces() []core.SpaceID {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Collect(maps.Keys(ws.bySpace))
}

func (ws *waiters) wake(space core.SpaceID) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.bySpace[space] {
		w.wake()
	}
}

func (ws *waiters) wakeAll() {
	ws.wakeIf(func(core.SpaceID, *waiter) bool { return true })
}

func (ws *waiters) wakeIf(due func(core.SpaceID, *waiter) bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for space, waiting := range ws.bySpace {
		for _, w := range waiting {
			if due(space, w) {
				w.wake()
			}
		}
	}
}
