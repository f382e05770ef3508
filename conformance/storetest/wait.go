package storetest

import (
	"context"
	"errors"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var waitPromises = []promise[core.MetaStore]{
	{"a wait is over if the head already differs", waitIsOver},
	{"a wait outlasts whatever does not move the head", waitOutlasts},
	{"a commit ends every wait", func(t T, store core.MetaStore) { commitEndsWaits(t, [2]core.MetaStore{store, store}) }},
	{"a new epoch ends every wait", func(t T, store core.MetaStore) { epochEndsWaits(t, [2]core.MetaStore{store, store}) }},
}

const (
	// patience only turns a hang into a failure.
	patience = 30 * time.Second
	// moment is how long a wait gets to begin, or to end wrongly.
	moment = 20 * time.Millisecond
)

func wait(t T, store core.MetaStore, space core.SpaceID, seen core.Position, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	return store.WaitForChange(ctx, space, seen)
}

func waitIsOver(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	head := f.commit()
	for _, seen := range []core.Position{
		{Epoch: head.Epoch, Seq: head.Seq - 1},
		{Epoch: head.Epoch, Seq: head.Seq + 1},
		{Epoch: core.NewID[core.Epoch](), Seq: head.Seq},
	} {
		must(t, wait(t, store, f.space.ID, seen, patience))
	}
}

func waitOutlasts(t T, store core.MetaStore) {
	f, other := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	head := f.commit()
	seen := core.Position{Epoch: head.Epoch, Seq: head.Seq} // Commit and Time do not count.

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- store.WaitForChange(ctx, f.space.ID, seen) }()
	wantError(t, "a wait that timed out", wait(t, store, f.space.ID, seen, moment), context.DeadlineExceeded)

	other.commit()
	other.resetEpoch()
	f.upload(newEntries(core.BlobChunk, "chunk", 1))
	must(t, store.SetEpoch(t.Context(), f.space.ID, head.Epoch))
	stale := f.change()
	stale.Seq++
	wantError(t, "Apply", f.apply(stale), core.ErrStale)
	time.Sleep(moment)
	cancel()
	wantError(t, "a wait that was cancelled", <-ended, context.Canceled)
}

// wantWaitsEnd checks that change ends several waits on waiting.
func (f *fixture) wantWaitsEnd(waiting core.MetaStore, change func()) {
	f.t.Helper()
	space, seen := f.space.ID, f.space.Head
	ended := make(chan []error, 1)
	go func() { ended <- race(func(int) error { return wait(f.t, waiting, space, seen, patience) }) }()
	time.Sleep(moment)
	change()
	must(f.t, errors.Join(<-ended...))
}

func commitEndsWaits(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	f.wantWaitsEnd(stores[1], func() { f.commit(dir(f.space.Root, "a")) })
}

func epochEndsWaits(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	f.wantWaitsEnd(stores[1], f.resetEpoch)
}
