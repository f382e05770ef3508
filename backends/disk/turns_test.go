package disk

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTransfersGiveWayButAreNotStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, nothing := newTurns(), func() error { return nil }
		wantWait := func(want time.Duration) {
			t.Helper()
			start := time.Now()
			if err := turns.write(t.Context(), bulkWrite, nothing); err != nil || time.Since(start) != want {
				t.Errorf("a large write waited %s and gave %v; want %s", time.Since(start), err, want)
			}
		}
		_ = turns.read(t.Context(), 1, nothing)
		wantWait(0)
		_ = turns.write(t.Context(), 1, nothing)
		wantWait(lull)

		go func() {
			for range 100 {
				_ = turns.write(t.Context(), 1, nothing)
				time.Sleep(lull / 2)
			}
		}()
		synctest.Wait()
		wantWait(patience)
		wantWait(0)
		time.Sleep(patience)
		wantWait(patience)
		time.Sleep(100 * lull)
	})
}
