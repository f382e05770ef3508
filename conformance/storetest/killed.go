package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// killedPuts starts equal puts together and kills the process when the first returns,
// which is when the others are likeliest to be half written.
func killedPuts(t T, process Process[core.BlobBackend]) {
	data, backend := noise(4<<20), process.Start()
	for round := range 16 {
		prefix := core.Key(fmt.Sprintf("killed/%d-", round))
		keyOf := func(i int) core.Key { return prefix + core.Key(strconv.Itoa(i)) }
		returned, ended := make(chan bool, racers), make(chan []error)
		go func() {
			ended <- race(func(i int) error {
				defer func() { returned <- true }()
				return backend.Put(t.Context(), keyOf(i), data)
			})
		}()
		<-returned
		process.Kill()
		errs := <-ended

		backend = process.Start()
		if !slices.Contains(errs, nil) {
			must(t, errors.Join(errs...))
		}
		for _, object := range list(t, backend, prefix) {
			if object.Size != int64(len(data)) {
				t.Fatalf("a kill left %s with %d of its %d bytes; write it elsewhere, and then put it in place in one step", object.Key, object.Size, len(data))
			}
		}
		for i, err := range errs {
			if err == nil || !errors.Is(backend.Get(t.Context(), keyOf(i), 0, nil), core.ErrNotFound) {
				wantBytes(t, backend, keyOf(i), 0, data)
			}
			must(t, backend.Delete(t.Context(), keyOf(i)))
		}
	}
}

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
