//go:build linux || darwin || windows

package watch

import (
	"context"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
)

// Watcher watches a folder on a real disk, and all below it.
type Watcher struct {
	hints   chan core.Hint
	stop    context.CancelFunc
	stopped chan struct{}
	err     error // set before stopped is closed
}

var _ core.Watcher = (*Watcher)(nil)

// begin runs the system's part, which releases all that it holds before it returns.
func begin(root string, run func(context.Context, chan<- core.Hint) error) *Watcher {
	ctx, stop := context.WithCancel(context.Background())
	// The buffer lets a consumer collect a burst without waiting for each hint.
	w := &Watcher{hints: make(chan core.Hint, 256), stop: stop, stopped: make(chan struct{})}
	go func() {
		if err := run(ctx, w.hints); ctx.Err() == nil {
			w.err = fmt.Errorf("watch %q: %w", root, err)
		}
		close(w.stopped)
		close(w.hints)
	}()
	return w
}

func (w *Watcher) Hints() <-chan core.Hint { return w.hints }

func (w *Watcher) Err() error {
	select {
	case <-w.stopped:
		return w.err
	default:
		return nil
	}
}

// Close stops the watcher and releases the folder.
func (w *Watcher) Close() error {
	w.stop()
	<-w.stopped
	return nil
}
