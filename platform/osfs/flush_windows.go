package osfs

import (
	"errors"
	"io/fs"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

// concurrentFlushes lets the disk's journal commit many flushes as one.
const concurrentFlushes = 16

// Flush falls short of its contract in one way. Windows flushes only what may be
// opened for writing, and a whole volume only for an administrator. For any other
// path it flushes the nearest folder above, which commits the journal of names;
// the bytes are left to the system, which writes them within seconds.
func (f *Fs) Flush(paths []core.Path) error {
	var group errgroup.Group
	group.SetLimit(concurrentFlushes)
	for _, path := range paths {
		group.Go(func() error { return f.flushNearest(path) })
	}
	return group.Wait()
}

func (f *Fs) flushNearest(path core.Path) error {
	for {
		err := failure("flush", path, f.at(path, f.flushEntry))
		if !errors.Is(err, errUnreachable) && !isObstacle(err) {
			return err
		}
		if path == "" {
			return nil // nothing here can be written, so nothing of ours is waiting
		}
		path, _ = path.Split()
	}
}

func (f *Fs) flushEntry(dir windows.Handle, name string) error {
	opened, err := f.openEntry(dir, name, opening{access: toAppend})
	if err != nil {
		if isObstacle(failure("open", "", err)) {
			return errUnreachable
		}
		return err
	}
	defer opened.close()
	kind := opened.entryType()
	if kind != core.TypeFile && kind != core.TypeDir {
		return errUnreachable
	}
	err = windows.FlushFileBuffers(opened.handle)
	if kind == core.TypeDir && (declined(err) || errors.Is(err, fs.ErrPermission)) {
		return nil // many shares cannot flush a folder
	}
	return err
}

func isObstacle(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, core.ErrNotDir) || errors.Is(err, core.ErrInUse)
}
