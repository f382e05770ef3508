package server_test

import (
	"context"
	"sync"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

// openOutside lets a test on a fake clock use stores that have sockets and timers.
// They run outside its bubble, and the fake clock stands still during each call.
func openOutside(t *testing.T) func(testing.TB) (core.MetaStore, core.BlobBackend) {
	meta, backend := openStores(t)
	calls := make(chan func())
	t.Cleanup(func() { close(calls) })
	go func() {
		for call := range calls {
			go call()
		}
	}()
	outside := func(ctx context.Context, call func(context.Context) error) (err error) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		var done sync.Mutex // A channel made in the bubble could not be used outside it.
		done.Lock()
		calls <- func() {
			defer done.Unlock()
			err = call(context.Background())
		}
		done.Lock()
		return err
	}
	return func(testing.TB) (core.MetaStore, core.BlobBackend) {
		return &waitsInside{MetaStore: relayedMeta{meta, outside}, moved: make(chan struct{})}, relayedBlobs{backend, outside}
	}
}

// waitsInside waits for changes in the bubble, or its clock could not move meanwhile.
type waitsInside struct {
	core.MetaStore
	mu    sync.Mutex
	moved chan struct{}
}

func (w *waitsInside) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.moved)
	w.moved = make(chan struct{})
}

func (w *waitsInside) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	defer w.wake()
	return w.MetaStore.Apply(ctx, space, change)
}

func (w *waitsInside) SetEpoch(ctx context.Context, space core.SpaceID, epoch core.Epoch) error {
	defer w.wake()
	return w.MetaStore.SetEpoch(ctx, space, epoch)
}

func (w *waitsInside) WaitForChange(ctx context.Context, id core.SpaceID, seen core.Position) error {
	for {
		w.mu.Lock()
		moved := w.moved
		w.mu.Unlock()
		if space, err := w.Space(ctx, id); err != nil || space.Head.Seq != seen.Seq || space.Head.Epoch != seen.Epoch {
			return err
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
