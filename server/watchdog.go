package server

import (
	"context"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var errStoreSilent = fmt.Errorf("a store is %w: it did not answer within limits.store_timeout", core.ErrUnavailable)

// watchdog cancels a request whose stores have stopped answering, so that it gives back
// what it holds. Time spent on the client, or waiting for room under a limit, does not count.
// A wait in one of the account's lanes does, as part of the store's answer.
type watchdog struct {
	patience time.Duration
	timer    *time.Timer
	cancel   context.CancelCauseFunc
}

func watch(ctx context.Context, patience time.Duration) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &watchdog{patience, time.AfterFunc(patience, func() { cancel(errStoreSilent) }), cancel}
}

// pause stops the clock until resume, which starts it afresh.
func (w *watchdog) pause() (resume func()) {
	w.timer.Stop()
	return func() { w.timer.Reset(w.patience) }
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}
