package storetest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// killDuring repeats step, and kills the process at some point of the third or a
// later one. Over all rounds, those points cover the whole length of a step.
func killDuring(t T, kill func(), round, rounds int, step func(context.Context) error) {
	t.Helper()
	must(t, step(t.Context()))
	started := time.Now()
	must(t, step(t.Context()))
	moment := time.Since(started) * time.Duration(round) / time.Duration(rounds)

	ctx, cancel := context.WithCancel(t.Context())
	var working sync.WaitGroup
	working.Go(func() {
		for err := error(nil); err == nil; {
			err = step(ctx)
		}
	})
	time.Sleep(moment)
	kill()
	cancel()
	working.Wait()
}

func killedPuts(t T, process Process[core.BlobBackend]) {
	const rounds = 48
	data, backend := noise(4<<20), process.Start()
	for round := range rounds {
		var returned []core.Key
		var last core.Key
		killDuring(t, process.Kill, round, rounds, func(ctx context.Context) error {
			last = core.Key(fmt.Sprintf("killed/%d-%d", round, len(returned)))
			err := backend.Put(ctx, last, data)
			if err == nil {
				returned = append(returned, last)
			}
			return err
		})
		backend = process.Start()
		for _, object := range list(t, backend, core.Key(fmt.Sprintf("killed/%d-", round))) {
			if object.Size != int64(len(data)) {
				t.Fatalf("a kill left %s with %d of its %d bytes; write it elsewhere, and then put it in place in one step", object.Key, object.Size, len(data))
			}
		}
		if err := backend.Get(t.Context(), last, 0, nil); !errors.Is(err, core.ErrNotFound) {
			returned = append(returned, last)
		}
		for _, key := range returned {
			wantBytes(t, backend, key, 0, data)
		}
		for _, key := range returned {
			must(t, backend.Delete(t.Context(), key))
		}
	}
}

func killedCommits(t T, process Process[core.MetaStore]) {
	const rounds = 16
	f := newFixture(t, process.Start(), "ana")
	defer func() { closeStore(t, f.store) }()
	files := f.files(f.space.Root, 200)
	for round := range rounds {
		var last core.ChangeSet
		killDuring(t, process.Kill, round, rounds, func(ctx context.Context) error {
			last = f.change(files...)
			err := f.store.Apply(ctx, f.space.ID, last)
			if err == nil {
				f.space.Head = positionOf(last)
			}
			return err
		})
		f.store = process.Start()
		if _, err := f.store.FindCommit(t.Context(), f.space.ID, last.Commit); err == nil {
			f.space.Head = positionOf(last)
		}
		for _, file := range files {
			file.Seq, file.Changed = f.space.Head.Seq, f.space.Head.Time
		}
		f.wantNodes(files...)
		history, err := f.store.NodeHistory(t.Context(), f.space.ID, files[0].ID)
		must(t, err)
		wantEqual(t, "the states in a node's history", int64(len(history)), f.space.Head.Seq)
	}
}
