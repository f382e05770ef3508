package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// tree mirrors the folders on disk, with a watch on each.
type tree struct {
	notifier *notifier
	hint     func(core.Hint)

	root        *folder
	byWatchName map[string]*folder
	byID        map[folderID]*folder
	unreadable  map[*folder]bool // not watched all the way down
	mountPoints map[*folder]bool
}

type folder struct {
	id       folderID
	path     core.Path
	parent   *folder
	children map[string]*folder

	location  string   // where the system finds it
	watchName string   // what fsnotify calls it: its location, or a way through anchor
	anchor    *os.File // held open to shorten the paths below, if they need it
}

type folderID struct{ device, inode uint64 }

// longestWatchName leaves room for one more name within the system's limit.
const longestWatchName = unix.PathMax - 1024

func newTree(ctx context.Context, root string, hint func(core.Hint)) (*tree, error) {
	id, err := identify(root)
	if err != nil {
		return nil, err
	}
	notifier, err := newNotifier()
	if err != nil {
		return nil, err
	}
	t := &tree{
		notifier: notifier, hint: hint, root: &folder{id: id, location: root},
		byWatchName: map[string]*folder{}, byID: map[folderID]*folder{},
		unreadable: map[*folder]bool{}, mountPoints: map[*folder]bool{},
	}
	// While a folder is held open, as the agent holds this one, only its parent
	// tells of its deletion. A parent that we may not read is no reason to fail.
	_ = notifier.add(filepath.Dir(root))
	if err := t.watch(ctx, t.root); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *tree) close() {
	t.notifier.Close()
	for _, f := range t.byWatchName {
		if f.anchor != nil {
			f.anchor.Close()
		}
	}
}

// identify fails with ENOTDIR for anything but a folder, a link to one included.
func identify(location string) (folderID, error) {
	info, err := os.Lstat(location)
	if err != nil {
		return folderID{}, err
	}
	if !info.IsDir() {
		return folderID{}, unix.ENOTDIR
	}
	stat := info.Sys().(*syscall.Stat_t)
	return folderID{uint64(stat.Dev), stat.Ino}, nil //nolint:unconvert // narrower on MIPS
}

// inPlace reports whether the folder is still where it was found.
func (f *folder) inPlace() bool {
	id, err := identify(f.location)
	return err == nil && id == f.id
}

// watch watches a folder and then all below it. In that order, a subfolder is
// either listed here or announced by an event.
func (t *tree) watch(ctx context.Context, f *folder) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	t.byID[f.id], f.watchName = f, f.location
	if len(f.location) > longestWatchName {
		if f.anchor, err = os.OpenFile(f.location, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0); err != nil {
			return err
		}
		f.watchName = fmt.Sprint("/proc/self/fd/", f.anchor.Fd())
	}
	t.byWatchName[f.watchName] = f
	if err := t.notifier.add(f.watchName); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.watchName)
	if err != nil || !f.inPlace() { // it may have become a link since it was identified
		return err
	}
	for _, entry := range entries {
		// A name that is replaced during the listing can come twice.
		if entry.IsDir() && entry.Name() != names.Private && f.children[entry.Name()] == nil {
			if err := t.addChild(ctx, f, entry.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}

// addChild watches what is at name, if that is a folder.
func (t *tree) addChild(ctx context.Context, parent *folder, name string) error {
	location := filepath.Join(parent.watchName, name)
	id, err := identify(location)
	if err != nil {
		return t.tolerate(parent, err)
	}
	// A folder has one watch, under one name. If it has moved here and the event
	// is still on its way, the old name must go first.
	if old := t.byID[id]; old != nil {
		if old.inPlace() || old.contains(parent) {
			return nil // one folder mounted twice, or a parent that is itself out of date
		}
		t.forget(old)
	}
	f := &folder{id: id, path: parent.path.Join(name), parent: parent, location: location}
	if parent.children == nil {
		parent.children = map[string]*folder{}
	}
	parent.children[name] = f
	if id.device != parent.id.device {
		t.mountPoints[f] = true
	}
	return t.tolerate(f, t.watch(ctx, f))
}

// tolerate passes on the errors that stop the watcher. Any other concerns f alone.
func (t *tree) tolerate(f *folder, err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil // whatever removed it has sent an event
	}
	for _, fatal := range []error{errWatchLimit, context.Canceled, unix.EMFILE, unix.ENFILE, unix.ENOMEM} {
		if errors.Is(err, fatal) {
			return err
		}
	}
	t.unreadable[f] = true
	return nil
}

// forget stops watching a folder and all below it.
func (t *tree) forget(f *folder) {
	for _, child := range f.children {
		t.forget(child)
	}
	_ = t.notifier.Remove(f.watchName) // the watch of a deleted folder is gone already
	if f.anchor != nil {
		f.anchor.Close()
	}
	_, name := f.path.Split()
	delete(f.parent.children, name)
	delete(t.byWatchName, f.watchName)
	delete(t.byID, f.id)
	delete(t.unreadable, f)
	delete(t.mountPoints, f)
}

// contains reports whether other is f or is below it.
func (f *folder) contains(other *folder) bool {
	for other != nil && other != f {
		other = other.parent
	}
	return other == f
}
