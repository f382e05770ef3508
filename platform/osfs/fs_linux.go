package osfs

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

// Fs is a synced folder on a real disk. It stays the same folder if that is
// moved, and keeps its volume busy until it is closed.
type Fs struct {
	root   *os.File
	conn   syscall.RawConn // lends out root's descriptor, safely against Close
	statAt statFunc
	traits core.FsTraits
}

var _ core.Fs = (*Fs)(nil)

// Open opens the folder at root, which may itself be a link.
func Open(root string) (*Fs, error) {
	dir, err := os.OpenFile(root, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, failure("open", core.Path(root), err)
	}
	f := &Fs{root: dir}
	if f.conn, err = dir.SyscallConn(); err == nil {
		err = control(f.conn, f.probe)
	}
	if err != nil {
		dir.Close()
		return nil, failure("open", core.Path(root), err)
	}
	return f, nil
}

// probe learns what this kernel and this disk can do.
func (f *Fs) probe(root int) (err error) {
	if err := unix.Access(procPath(root), unix.F_OK); err != nil {
		return errors.New("/proc is not available; mount it")
	}
	f.statAt = chooseStat(root)
	if f.traits, err = traitsOf(root); err != nil {
		return fmt.Errorf("identify the disk: %w", err)
	}
	return nil
}

// Close releases the folder. Files and drafts that are open stay usable.
func (f *Fs) Close() error { return f.root.Close() }

func (f *Fs) Traits() core.FsTraits { return f.traits }

func (f *Fs) SetAttributes(path core.Path, perm fs.FileMode, modTime int64) error {
	return failure("set attributes of", path, f.atFile(path, func(pinned int, _ core.Stat) error {
		times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(modTime)}
		if err := retry(func() error { return unix.UtimesNano(procPath(pinned), times) }); err != nil {
			return err
		}
		err := retry(func() error { return unix.Chmod(procPath(pinned), uint32(perm.Perm())) })
		if errors.Is(err, unix.EPERM) {
			if kind, _ := diskKindOf(pinned); kind == fatDisk {
				return nil // it has nowhere to keep permissions
			}
		}
		return err
	}))
}

func (f *Fs) Mkdir(path core.Path) error {
	return failure("make folder", path, f.at(path, func(dir int, name string) error {
		return retry(func() error { return unix.Mkdirat(dir, name, 0o777) })
	}))
}

func (f *Fs) Remove(path core.Path) error {
	return failure("remove", path, f.at(path, func(dir int, name string) error {
		return retry(func() error { return unix.Unlinkat(dir, name, 0) })
	}))
}

func (f *Fs) RemoveDir(path core.Path) error {
	return failure("remove folder", path, f.at(path, func(dir int, name string) error {
		err := retry(func() error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
		if errors.Is(err, unix.EEXIST) {
			return core.ErrNotEmpty // POSIX allows either code
		}
		return err
	}))
}

func (f *Fs) Room(path core.Path) (room int64, err error) {
	err = f.atEntry(path, func(pinned int, _ inode) error {
		var st unix.Statfs_t
		if err := retry(func() error { return unix.Fstatfs(pinned, &st) }); err != nil {
			return err
		}
		if st.Blocks == 0 {
			return errors.ErrUnsupported
		}
		room = int64(min(st.Bavail, math.MaxInt64/uint64(max(st.Frsize, 1)))) * int64(st.Frsize) //nolint:unconvert // it is narrower on 32-bit systems
		return nil
	})
	return room, failure("measure the room at", path, err)
}
