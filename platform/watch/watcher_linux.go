package watch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/core"
)

// Watcher watches a folder on a real disk, and all below it.
type Watcher struct {
	hints   chan core.Hint
	stop    context.CancelFunc
	stopped chan struct{}
	err     error // set before stopped is closed

	// Only run uses these.
	tree    *tree
	mounts  *mountTable
	backlog backlog
}

var _ core.Watcher = (*Watcher)(nil)

// New starts watching root, which may itself be a link. It returns once every
// folder is watched. It fails, or stops later, if a share is or comes inside root.
func New(root string) (*Watcher, error) {
	ctx, stop := context.WithCancel(context.Background())
	// The buffer lets a consumer collect a burst without waiting for each hint.
	w := &Watcher{hints: make(chan core.Hint, 256), stop: stop, stopped: make(chan struct{})}
	if err := w.start(ctx, root); err != nil {
		stop()
		return nil, fmt.Errorf("watch %q: %w", root, err)
	}
	go func() {
		if err := w.run(ctx); ctx.Err() == nil {
			w.err = fmt.Errorf("watch %q: %w", root, err)
		}
		w.tree.close()
		w.mounts.close()
		close(w.stopped)
		close(w.hints)
	}()
	return w, nil
}

func (w *Watcher) start(ctx context.Context, root string) (err error) {
	if root, err = locate(root); err != nil {
		return err
	}
	if w.mounts, err = openMountTable(); err != nil {
		return err
	}
	if w.tree, err = newTree(ctx, root, w.backlog.add); err != nil {
		w.mounts.close()
	}
	return err
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// run never waits for the consumer, so folders are watched as they appear
// however slowly hints are taken.
func (w *Watcher) run(ctx context.Context) (err error) {
	for err == nil {
		var consumer chan<- core.Hint
		next, waiting := w.backlog.first()
		if waiting {
			consumer = w.hints
		}
		select {
		case consumer <- next:
			w.backlog.removeFirst()
		case event := <-w.tree.notifier.Events:
			err = w.tree.handle(ctx, event)
		case <-w.tree.notifier.failed:
			err = errStartOver
		case <-w.mounts.changed:
			err = w.tree.checkMounts(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
		if errors.Is(err, errStartOver) {
			err = w.startOver(ctx)
		}
	}
	return err
}

// startOver watches everything afresh, after events were lost.
func (w *Watcher) startOver(ctx context.Context) error {
	w.tree.close() // first, so that its watches do not count against the limit
	fresh, err := newTree(ctx, w.tree.root.location, w.backlog.add)
	if err != nil {
		return err
	}
	old := w.tree
	if w.tree = fresh; fresh.root.id != old.root.id {
		return errRootGone
	}
	w.backlog.add(everythingLost)
	return fresh.checkMounts(ctx)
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

// Close stops the watcher and releases its watches.
func (w *Watcher) Close() error {
	w.stop()
	<-w.stopped
	return nil
}
