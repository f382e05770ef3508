package disk

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/core/lull"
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
		wantWait(betweenSteps)

		go func() {
			for range 100 {
				_ = turns.write(t.Context(), 1, nothing)
				time.Sleep(betweenSteps / 2)
			}
		}()
		synctest.Wait()
		wantWait(lull.Patience)
		wantWait(0)
		time.Sleep(lull.Patience)
		wantWait(lull.Patience)
		time.Sleep(100 * betweenSteps)
	})
}
