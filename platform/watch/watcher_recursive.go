//go:build darwin || windows

package watch

import (
	"context"
	"fmt"
	"sync"

	"github.com/craft-cloud/craft-cloud/core"
)

// New starts watching root, which may itself be a link. It makes one subscription for the whole tree.
func New(root string) (*Watcher, error) {
	changes, err := subscribe(root)
	if err != nil {
		return nil, fmt.Errorf("watch %q: %w", root, err)
	}
	return begin(root, func(ctx context.Context, hints chan<- core.Hint) error {
		var relaying sync.WaitGroup
		batches := make(chan []core.Hint)
		relaying.Go(func() { relay(batches, hints) })
		err := changes.read(ctx, batches)
		changes.close()
		close(batches)
		relaying.Wait()
		return err
	}), nil
}

// relay never waits for the consumer, so the system's small buffer is emptied however
// slowly hints are taken.
func relay(batches <-chan []core.Hint, hints chan<- core.Hint) {
	var untaken backlog
	for {
		consumer, next := untaken.offer(hints)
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
