package watch

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

var (
	errRootGone  = errors.New("the folder was moved, deleted or unmounted")
	errStartOver = errors.New("the watches are out of date")
)

// handle turns one event into hints. An event may be old by now, so it only says
// which name to look at: the disk decides what is watched.
func (t *tree) handle(ctx context.Context, event fsnotify.Event) error {
	if event.Name == t.root.watchName {
		if event.Has(fsnotify.Chmod | fsnotify.Write) {
			t.hint(core.Hint{})
			return t.retryUnreadable(ctx, t.root)
		}
		if err := t.checkRoot(); err != nil {
			return err
		}
		return errStartOver // it was moved away and back, which ends its watch
	}
	parent, name := t.byWatchName[filepath.Dir(event.Name)], filepath.Base(event.Name)
	if parent == nil || name == names.Private {
		return nil
	}
	hint, known := core.Hint{Path: parent.path.Join(name)}, parent.children[name]
	var err error
	switch {
	case event.Has(fsnotify.Create):
		hint.Kind = core.HintAppeared
		err = t.rewatch(ctx, parent, name)
	case known != nil && event.Has(fsnotify.Remove|fsnotify.Rename):
		// In an exchange, word that one folder left comes after the other has arrived.
		if err = t.rewatch(ctx, parent, name); parent.children[name] != nil {
			hint.Kind = core.HintAppeared
		}
	case known != nil && event.Has(fsnotify.Chmod):
		err = t.retryUnreadable(ctx, known)
	}
	t.hint(hint)
	return err
}

// rewatch replaces the watches at and below a name with those of what is there now.
func (t *tree) rewatch(ctx context.Context, parent *folder, name string) error {
	if old := parent.children[name]; old != nil {
		t.forget(old)
	}
	if info, err := os.Lstat(filepath.Join(parent.watchName, name)); err == nil && !info.IsDir() {
		return nil
	}
	id, err := identify(parent.location)
	if err == nil && id == parent.id {
		return t.addChild(ctx, parent, name)
	}
	// The way there may now run through a link. If the parent has moved, an event
	// is coming, unless it moved with a folder above the root.
	return errors.Join(t.tolerate(parent, err), t.checkRoot())
}

// renew is rewatch for a change of which no event tells.
func (t *tree) renew(ctx context.Context, parent *folder, name string) error {
	err := t.rewatch(ctx, parent, name)
	t.hint(core.Hint{Path: parent.path.Join(name), Kind: core.HintAppeared})
	return err
}

// retryUnreadable watches whatever a change to a folder's permissions has opened up.
func (t *tree) retryUnreadable(ctx context.Context, changed *folder) error {
	for _, f := range slices.Collect(maps.Keys(t.unreadable)) {
		if !t.unreadable[f] || !changed.contains(f) || !f.readable() {
			continue
		}
		if f == t.root {
			return errStartOver
		}
		_, name := f.path.Split()
		if err := t.renew(ctx, f.parent, name); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) readable() bool {
	dir, err := os.Open(f.location + "/.") // the dot needs the right to enter it too
	if err == nil {
		dir.Close()
	}
	return err == nil
}

func (t *tree) checkRoot() error {
	if !t.root.inPlace() {
		return errRootGone
	}
	return nil
}
