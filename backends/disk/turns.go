package disk

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core/lull"
)

const (
	// From these sizes, a write or a read counts as part of a long transfer.
	bulkWrite, bulkRead = 3 << 20, 1 << 20
	// A large write goes alone, which leaves little for another's flush to wait for.
	writesAtOnce, readsAtOnce = 1, 2
	// betweenSteps is longer than the gaps between the steps of a save on a local network.
	betweenSteps = 50 * time.Millisecond
)

// turns has long transfers give way to small changes. A flush waits for all that a
// drive has been given, by anyone, and a save needs several in a row.
type turns struct {
	reading, writing chan struct{}
	lull             lull.Lull
}

func newTurns() *turns {
	return &turns{reading: make(chan struct{}, readsAtOnce), writing: make(chan struct{}, writesAtOnce)}
}

// write runs a write of so many bytes in its turn.
func (t *turns) write(ctx context.Context, size int, work func() error) error {
	if size >= bulkWrite {
		return t.inBulk(ctx, t.writing, work)
	}
	t.lull.Keep(lull.Patience)
	defer t.lull.Keep(betweenSteps)
	return work()
}

// read is like write. Only a write begins a change, so a small read only makes a lull last.
func (t *turns) read(ctx context.Context, size int, work func() error) error {
	if size >= bulkRead {
		return t.inBulk(ctx, t.reading, work)
	}
	if size > 0 && t.lull.Lasts() {
		defer t.lull.Keep(betweenSteps)
	}
	return work()
}

func (t *turns) inBulk(ctx context.Context, slots chan struct{}, work func() error) error {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	t.lull.GiveWay()
	return work()
}
