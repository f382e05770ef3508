package sqlstore

import (
	"context"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// BulkFactor times [Options.Patience] is allowed for a step that works on whole tables.
const BulkFactor = 60

// ErrSilent means that the database took longer than [Options.Patience].
var ErrSilent = fmt.Errorf("the database is %w: it did not answer in time; check its load, its locks and the network", core.ErrUnavailable)

// watchdog ends the context of a call that the database keeps waiting.
// A nil one never does.
type watchdog struct {
	patience time.Duration
	allowed  time.Duration // for the present step
	timer    *time.Timer
	cancel   context.CancelCauseFunc
}

func newWatchdog(ctx context.Context, patience time.Duration) (context.Context, *watchdog) {
	if patience == 0 {
		return ctx, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &watchdog{patience, patience, time.AfterFunc(patience, func() { cancel(ErrSilent) }), cancel}
}

// pause is for while it is the caller who takes time.
func (w *watchdog) pause() {
	if w != nil {
		w.timer.Stop()
	}
}

// allowBulkStep starts the clock again, for one step that works on a whole table or space.
func (w *watchdog) allowBulkStep() {
	if w != nil {
		w.allowed = BulkFactor * w.patience
		w.renew()
	}
}

// renew starts the clock again, for another step like the last.
func (w *watchdog) renew() {
	if w != nil {
		w.timer.Reset(w.allowed)
	}
}

func (w *watchdog) release() {
	if w != nil {
		w.timer.Stop()
		w.cancel(nil)
	}
}
