package plugins

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyACallThatOutlastsItsCancellationIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watchdog
		call := func(method string, cancelAfter, endAfter time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), cancelAfter)
			defer cancel()
			defer w.watch(ctx, method)()
			time.Sleep(endAfter)
		}
		call("patient", 2*time.Hour, time.Hour)
		call("late", time.Second, stuckLimit)
		time.Sleep(time.Hour)
		if err := w.check(); err != nil {
			t.Fatal(err)
		}
		call("stuck", time.Second, 2*stuckLimit)
		if err := w.check(); err == nil || !strings.HasPrefix(err.Error(), "stuck was still running") {
			t.Errorf("the check gives %v", err)
		}
	})
}
