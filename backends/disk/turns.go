package disk

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// From these sizes, a write or a read counts as part of a long transfer.
	bulkWrite, bulkRead = 3 << 20, 1 << 20
	// A large write goes alone, which leaves little for another's flush to wait for.
	writesAtOnce, readsAtOnce = 1, 2
	// lull is longer than the gaps between the steps of a save on a local network.
	lull = 50 * time.Millisecond
	// patience is the longest that a transfer waits. It then goes on for as long
	// regardless, so a stream of small calls can at worst halve its speed.
	patience = 150 * time.Millisecond
)

// turns has long transfers give way to small changes. A flush waits for all that a
// drive has been given, by anyone, and a save needs several in a row.
type turns struct {
	reading, writing       chan struct{}
	quietUntil, pressUntil atomic.Pointer[time.Time]
}

func newTurns() *turns {
	t := &turns{reading: make(chan struct{}, readsAtOnce), writing: make(chan struct{}, writesAtOnce)}
	t.quietUntil.Store(&time.Time{})
	t.pressUntil.Store(&time.Time{})
	return t
}

// write runs a write of so many bytes in its turn.
func (t *turns) write(ctx context.Context, size int, work func() error) error {
	if size >= bulkWrite {
		return t.inBulk(ctx, t.writing, work)
	}
	t.keepQuiet(patience)
	defer t.keepQuiet(lull)
	return work()
}

// read is like write. Only a write begins a change, so a small read only makes a lull last.
func (t *turns) read(ctx context.Context, size int, work func() error) error {
	if size >= bulkRead {
		return t.inBulk(ctx, t.reading, work)
	}
	if size > 0 && t.quietFor() > 0 {
		defer t.keepQuiet(lull)
	}
	return work()
}

func (t *turns) keepQuiet(length time.Duration) { t.quietUntil.Store(new(time.Now().Add(length))) }

func (t *turns) quietFor() time.Duration { return time.Until(*t.quietUntil.Load()) }

func (t *turns) inBulk(ctx context.Context, slots chan struct{}, work func() error) error {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for giveUp := time.Now().Add(patience); t.quietFor() > 0 && time.Until(*t.pressUntil.Load()) <= 0; {
		if time.Sleep(min(t.quietFor(), time.Until(giveUp), lull)); time.Until(giveUp) <= 0 {
			t.pressUntil.Store(new(time.Now().Add(patience)))
			break
		}
	}
	return work()
}
