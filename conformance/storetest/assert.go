package storetest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// exactly takes nil for empty, and tells times apart by their zone as well.
var exactly = cmp.Options{
	cmpopts.EquateEmpty(),
	cmp.Comparer(func(a, b time.Time) bool { return a.Equal(b) && a.Location() == b.Location() }),
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func wantError(t T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: the error is %v, want %v", what, got, want)
	}
}

func wantEqual[V any](t T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got, exactly); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wantPages checks that pages of several sizes make up all. The first follows the zero V.
func wantPages[V any](t T, all []V, pageAfter func(last V, limit int) []V) {
	t.Helper()
	var start V
	for _, limit := range []int{1, 5, 100} {
		last := start
		for page := range slices.Chunk(all, limit) {
			wantEqual(t, "a page", pageAfter(last, limit), page)
			last = page[len(page)-1]
		}
		wantEqual(t, "the page after the last", pageAfter(last, limit), nil)
	}
	wantEqual(t, "a page with a limit of 0", pageAfter(start, 0), nil)
}

// wantOneWinner returns the index of the only nil among errs. The rest must be lost.
func wantOneWinner(t T, errs []error, lost error) int {
	t.Helper()
	var winners []int
	for i, err := range errs {
		if err == nil {
			winners = append(winners, i)
		} else {
			wantError(t, "a call that lost the race", err, lost)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("%d of %d racing calls succeeded, want exactly one", len(winners), len(errs))
	}
	return winners[0]
}

// errorOf drops a call's result.
func errorOf[V any](_ V, err error) error { return err }

// So many calls race, so many times: once is too few to hit the gap between a check
// and a write that no lock covers.
const (
	racers     = 8
	raceRounds = 30
)

// race starts all racers together, and returns each one's error.
func race(call func(racer int) error) []error {
	errs := make([]error, racers)
	start := make(chan struct{})
	var running sync.WaitGroup
	for i := range errs {
		running.Go(func() {
			<-start
			errs[i] = call(i)
		})
	}
	close(start)
	running.Wait()
	return errs
}

// during calls look over and over until work is done, and once more after that.
func during(t T, work func() error, look func()) {
	t.Helper()
	done := make(chan error, 1)
	var running sync.WaitGroup
	defer running.Wait() // even if look ends the case
	running.Go(func() { done <- work() })
	for len(done) == 0 {
		look()
	}
	must(t, <-done)
	look()
}

// cancelledMidway runs call with a context that ends a little later in each
// round, from at once to a few milliseconds, so that it ends at every stage.
func cancelledMidway(t T, round int, call func(context.Context) error) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	defer time.AfterFunc(time.Duration(round*round)*25*time.Microsecond, cancel).Stop()
	return call(ctx)
}

func cancelled(t T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}
