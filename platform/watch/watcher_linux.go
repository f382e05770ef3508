package watch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/core"
)

// mirror keeps the watches in step with the disk. It belongs to one goroutine.
type mirror struct {
	tree    *tree
	mounts  *mountTable
	backlog backlog
}

// New starts watching root, which may itself be a link. It returns once every
// folder is watched. It fails, or stops later, if a share is or comes inside root.
func New(root string) (*Watcher, error) {
	m := &mirror{}
	if err := m.start(context.Background(), root); err != nil {
		return nil, fmt.Errorf("watch %q: %w", root, err)
	}
	return begin(root, func(ctx context.Context, hints chan<- core.Hint) error {
		defer m.close()
		return m.run(ctx, hints)
	}), nil
}

func (m *mirror) close() {
	m.tree.close()
	m.mounts.close()
}

func (m *mirror) start(ctx context.Context, root string) (err error) {
	if root, err = locate(root); err != nil {
		return err
	}
	if m.mounts, err = openMountTable(); err != nil {
		return err
	}
	if m.tree, err = newTree(ctx, root, m.backlog.add); err != nil {
		m.mounts.close()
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
func (m *mirror) run(ctx context.Context, hints chan<- core.Hint) (err error) {
	for err == nil {
		consumer, next := m.backlog.offer(hints)
		select {
		case consumer <- next:
			m.backlog.removeFirst()
		case event := <-m.tree.notifier.Events:
			err = m.tree.handle(ctx, event)
		case <-m.tree.notifier.failed:
			err = errStartOver
		case <-m.mounts.changed:
			err = m.tree.checkMounts(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
		if errors.Is(err, errStartOver) {
			err = m.startOver(ctx)
		}
	}
	return err
}

// startOver watches everything afresh, after events were lost.
func (m *mirror) startOver(ctx context.Context) error {
	m.tree.close() // first, so that its watches do not count against the limit
	fresh, err := newTree(ctx, m.tree.root.location, m.backlog.add)
	if err != nil {
		return err
	}
	old := m.tree
	if m.tree = fresh; fresh.root.id != old.root.id {
		return errRootGone
	}
	m.backlog.add(everythingLost)
	return fresh.checkMounts(ctx)
}
