package fair

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/lull"
)

// call takes a turn for a length of time, and returns how long it waited for it.
func call(t *testing.T, turns core.Turns, writes bool, length time.Duration) time.Duration {
	start := time.Now()
	done, err := turns.Take(t.Context(), writes)
	if err != nil {
		t.Error(err)
		return 0
	}
	defer done()
	defer time.Sleep(length)
	return time.Since(start)
}

func want(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if got.Round(time.Millisecond) != want {
		t.Errorf("%s took %v, want %v", what, got, want)
	}
}

func timed(step func()) time.Duration {
	start := time.Now()
	step()
	return time.Since(start)
}

func withTwo(t *testing.T, test func(t *testing.T, ana, bo *Share)) {
	synctest.Test(t, func(t *testing.T) {
		store := New(1)
		ana, bo := store.NewShare(), store.NewShare()
		defer ana.Attend()()
		test(t, ana, bo)
		time.Sleep(time.Minute) // for the last rests
	})
}

func TestCallsQueueInTheirOwnLane(t *testing.T) {
	withTwo(t, func(t *testing.T, ana, bo *Share) {
		var listings sync.WaitGroup
		for range 3 {
			listings.Go(func() { call(t, ana.Listings, false, time.Second) })
		}
		synctest.Wait()
		want(t, "another account's listing", call(t, bo.Listings, false, 0), 0)
		want(t, "her own save", call(t, ana.Ordinary, false, 0)+call(t, ana.Ordinary, true, 0), 0)
		want(t, "her search", call(t, ana.Searches, false, 0), 0)

		impatient, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		if _, err := ana.Listings.Take(impatient, false); err == nil {
			t.Error("a fourth listing did not wait")
		}
		want(t, "the rest of her listings", timed(listings.Wait), 2500*time.Millisecond)
	})
}

func TestABusyAccountRestsOnlyInCompany(t *testing.T) {
	withTwo(t, func(t *testing.T, ana, bo *Share) {
		writeForTenSeconds := func() {
			for range 100 {
				call(t, ana.Ordinary, true, 100*time.Millisecond)
			}
		}
		want(t, "alone, it", timed(writeForTenSeconds), 10*time.Second)
		leave := bo.Attend()
		if took := timed(writeForTenSeconds); took < 18*time.Second || took > 20*time.Second {
			t.Errorf("in company it took %v, want nearly twice as long", took)
		}
		leave()
		time.Sleep(time.Second)
		want(t, "alone again, it", timed(writeForTenSeconds), 10*time.Second)
	})
}

func TestAHeavyAccountGivesWayToASave(t *testing.T) {
	withTwo(t, func(t *testing.T, ana, bo *Share) {
		defer bo.Attend()()
		want(t, "a transfer beside an idle account", timed(ana.GiveWay), 0)
		call(t, bo.Ordinary, false, 0)
		call(t, ana.Ordinary, true, 0)
		want(t, "a transfer after a read, and its own write,", timed(ana.GiveWay), 0)
		call(t, bo.Ordinary, true, 0)
		want(t, "a transfer after a save", timed(ana.GiveWay), afterWrite)
		call(t, bo.Ordinary, true, 0)
		want(t, "her read after a save", call(t, ana.Ordinary, false, 0), afterWrite)

		go call(t, bo.Ordinary, true, time.Hour)
		synctest.Wait()
		want(t, "a transfer beside a write that hangs", timed(ana.GiveWay), lull.Patience)
		time.Sleep(time.Hour)
	})
}
