// Package poll is a [core.Watcher] for disks that send no events. It lists every
// folder again and again, and compares each pass with the one before.
//
// It misses a write that leaves a file's size and times as they were.
package poll

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	// restPerWork keeps polling to a fiftieth of one core, however big the folder.
	restPerWork = 50
	// LongestRest keeps one pass over a share that hung from being the last for hours.
	LongestRest = 10 * time.Minute
)

// Watcher polls a folder. It never stops by itself.
type Watcher struct {
	hints   chan core.Hint
	stop    context.CancelFunc
	stopped chan struct{}
}

var _ core.Watcher = (*Watcher)(nil)

// New returns once it has made its first pass. It rests between passes for at
// least interval, and longer if they are slow.
func New(disk core.Fs, interval time.Duration) *Watcher {
	return start(disk, func(work time.Duration) time.Duration { return restAfter(work, interval) })
}

func restAfter(work, interval time.Duration) time.Duration {
	return max(interval, min(work*restPerWork, LongestRest))
}

func start(disk core.Fs, rest func(work time.Duration) time.Duration) *Watcher {
	ctx, stop := context.WithCancel(context.Background())
	// The buffer lets a consumer collect a burst without waiting for each hint.
	w := &Watcher{hints: make(chan core.Hint, 256), stop: stop, stopped: make(chan struct{})}
	var root folder
	began := time.Now()
	root.refresh(ctx, disk, "", ignore)
	work := time.Since(began)
	go func() {
		defer close(w.stopped)
		defer close(w.hints)
		for sleep(ctx, rest(work)) {
			// Hints wait for the end of the pass, so that a slow consumer does not count as work.
			var found []core.Hint
			began := time.Now()
			root.refresh(ctx, disk, "", func(hint core.Hint) { found = append(found, hint) })
			work = time.Since(began)
			w.send(ctx, found)
		}
	}()
	return w
}

// sleep reports whether there is reason to go on.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}

func (w *Watcher) send(ctx context.Context, hints []core.Hint) {
	for _, hint := range hints {
		select {
		case w.hints <- hint:
		case <-ctx.Done():
			return
		}
	}
}

func (w *Watcher) Hints() <-chan core.Hint { return w.hints }

func (w *Watcher) Err() error { return nil }

// Close returns once the disk is no longer in use.
func (w *Watcher) Close() error {
	w.stop()
	<-w.stopped
	return nil
}
