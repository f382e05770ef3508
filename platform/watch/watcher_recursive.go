//go:build darwin || windows

package watch

import (
	"context"
	"fmt"
	"sync"

	"github.com/craft-cloud/craft-cloud/core"
)

// Watcher watches a folder on a real disk, and all below it. It makes one
// subscription for the whole tree.
type Watcher struct {
	hints   chan core.Hint
	stop    context.CancelFunc
	stopped chan struct{}
	err     error // set before stopped is closed
}

var _ core.Watcher = (*Watcher)(nil)

// New starts watching root, which may itself be a link.
func New(root string) (*Watcher, error) {
	changes, err := subscribe(root)
	if err != nil {
		return nil, fmt.Errorf("watch %q: %w", root, err)
	}
	ctx, stop := context.WithCancel(context.Background())
	// The buffer lets a consumer collect a burst without waiting for each hint.
	w := &Watcher{hints: make(chan core.Hint, 256), stop: stop, stopped: make(chan struct{})}
	go func() {
		var relaying sync.WaitGroup
		batches := make(chan []core.Hint)
		relaying.Go(func() { w.relay(batches) })
		if err := changes.read(ctx, batches); ctx.Err() == nil {
			w.err = fmt.Errorf("watch %q: %w", root, err)
		}
		changes.close()
		close(batches)
		relaying.Wait()
		close(w.stopped)
		close(w.hints)
	}()
	return w, nil
}

// relay never waits for the consumer, so the system's small buffer is emptied however
// slowly hints are taken.
func (w *Watcher) relay(batches <-chan []core.Hint) {
	var untaken backlog
	for {
		var consumer chan<- core.Hint
		next, waiting := untaken.first()
		if waiting {
			consumer = w.hints
		}
		select {
		case consumer <- next:
			untaken.removeFirst()
		case batch, more := <-batches:
			if !more {
				return
			}
			for _, hint := range batch {
				untaken.add(hint)
			}
		}
	}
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
