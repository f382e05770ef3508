//go:build linux || darwin

package osfs

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/internal/volume"
)

// bigFile is the size above which a file is kept from filling the system's cache.
const bigFile = 8 << 20

func (f *Fs) Open(path core.Path) (core.File, error) {
	var opened *politeFile
	err := f.atFile(path, func(entry pin, _ inode) error {
		fd, stat, err := f.openPinned(entry, unix.O_RDONLY)
		if err == nil {
			opened, err = f.newFile(fd, path, stat)
		}
		return err
	})
	if err != nil {
		return nil, failure("open", path, err)
	}
	return opened, nil
}

func (f *Fs) OpenDraft(path core.Path) (core.Draft, error) {
	opened, err := f.createDraft(path)
	if errors.Is(err, unix.EEXIST) {
		opened, err = f.resumeDraft(path)
	}
	if err != nil {
		return nil, failure("open", path, err)
	}
	return opened, nil
}

func (f *Fs) createDraft(path core.Path) (created *politeFile, err error) {
	err = f.at(path, func(dir int, name string) error {
		if name == "." {
			return core.ErrNotFile
		}
		fd, err := openAt(dir, name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL)
		if err == nil {
			created, err = f.newFile(fd, path, inode{device: f.device}) // nothing asks a draft for its volume
		}
		return err
	})
	return created, err
}

func (f *Fs) resumeDraft(path core.Path) (opened *politeFile, err error) {
	err = f.atFile(path, func(entry pin, stat inode) error {
		if stat.links > 1 && isPrivate(path) {
			// A Rename was cut short, and by its other name this is now the user's file.
			if err = f.Remove(path); err == nil {
				opened, err = f.createDraft(path)
			}
			return err
		}
		fd, stat, err := f.openPinned(entry, unix.O_RDWR)
		if err == nil {
			opened, err = f.newFile(fd, path, stat)
		}
		return err
	})
	return opened, err
}

// file is a [core.File] and a [core.Draft]. Each system wraps it in a politeFile,
// which keeps a big one out of the cache.
type file struct {
	path   core.Path // where it was opened, for errors
	handle *os.File
	conn   syscall.RawConn
	statAt statFunc
	kind   volume.Kind
}

// newFile takes over fd.
func (f *Fs) newFile(fd int, path core.Path, stat inode) (_ *politeFile, err error) {
	opened := &file{path: path, handle: os.NewFile(uintptr(fd), string(path)), statAt: f.statAt}
	if opened.kind, err = f.kindOf(fd, stat.device); err == nil {
		opened.conn, err = opened.handle.SyscallConn()
	}
	if err != nil {
		opened.handle.Close()
		return nil, err
	}
	return polite(opened, stat.Size), nil
}

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.handle.ReadAt(p, off)
	return n, failure("read", f.path, err)
}

func (f *file) WriteAt(p []byte, off int64) (int, error) {
	n, err := f.handle.WriteAt(p, off)
	return n, failure("write", f.path, err)
}

func (f *file) Truncate(size int64) error {
	return failure("resize", f.path, f.handle.Truncate(size))
}

func (f *file) Stat() (core.Stat, error) {
	var stat inode
	err := control(f.conn, func(fd int) (err error) {
		stat, err = f.statAt(fd, "")
		return err
	})
	return stat.on(f.kind), failure("stat", f.path, err)
}

func (f *file) Close() error { return failure("close", f.path, f.handle.Close()) }
