//go:build linux || darwin

package osfs

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/platform/internal/volume"
)

// Fs is a synced folder on a real disk. It stays the same folder if that is
// moved, and keeps its volume busy until it is closed.
type Fs struct {
	root   *os.File
	conn   syscall.RawConn // lends out root's descriptor, safely against Close
	statAt statFunc
	traits core.FsTraits
	device uint64      // of the root
	kind   volume.Kind // of that device

	drafts      draftsFolder
	volumeFlush volumeFlush
	unguarded   sync.Mutex // held from checking that a name is free until it is taken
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

// probe learns what this system and this disk can do.
func (f *Fs) probe(root int) (err error) {
	if f.statAt, err = chooseStat(root); err != nil {
		return err
	}
	stat, err := f.statAt(root, "")
	if err != nil {
		return err
	}
	f.device = stat.device
	if err = retry(func() (err error) { f.kind, err = volume.Of(root); return err }); err != nil {
		return fmt.Errorf("identify the disk: %w", err)
	}
	f.traits = traitsOf(root, f.kind)
	f.traits.FoldsCase = f.traits.FoldsCase || f.kind.FoldsCase || f.answersToCapitals(root)
	return nil
}

// answersToCapitals finds out about FUSE, ZFS and the like without writing
// anything, once the agent's own folder is there.
func (f *Fs) answersToCapitals(root int) bool {
	_, err := f.statAt(root, strings.ToUpper(names.Private))
	return err == nil
}

// kindOf returns the kind of the volume that holds fd, which is on the given device.
// Only the root's is remembered: another's number is given again once it is unmounted.
func (f *Fs) kindOf(fd int, device uint64) (kind volume.Kind, err error) {
	if device == f.device {
		return f.kind, nil
	}
	err = retry(func() error {
		kind, err = volume.Of(fd)
		return err
	})
	return kind, err
}

// Close releases the folder. Files and drafts that are open stay usable.
func (f *Fs) Close() error {
	defer f.drafts.close()
	return f.root.Close()
}

func (f *Fs) Traits() core.FsTraits { return f.traits }

func (f *Fs) SetAttributes(path core.Path, perm fs.FileMode, modTime int64) error {
	return failure("set attributes of", path, f.atFile(path, func(entry pin, stat inode) error {
		if err := retry(func() error { return entry.setModTime(modTime) }); err != nil || stat.Perm == perm.Perm() {
			return err
		}
		err := retry(func() error { return entry.chmod(uint32(perm.Perm())) })
		if errors.Is(err, unix.EPERM) || errors.Is(err, errors.ErrUnsupported) {
			if kind, _ := f.kindOf(entry.fd, stat.device); kind.Lacks&core.LacksExec != 0 {
				return nil // it has nowhere to keep permissions
			}
		}
		return err
	}))
}

func (f *Fs) Mkdir(path core.Path) error {
	if path == names.Drafts {
		defer f.drafts.close() // what is open may be one that was deleted
	}
	return failure("make folder", path, f.at(path, func(dir int, name string) error {
		return retry(func() error { return unix.Mkdirat(dir, name, 0o777) })
	}))
}

func (f *Fs) Remove(path core.Path) error {
	return failure("remove", path, f.at(path, func(dir int, name string) error {
		err := retry(func() error { return unix.Unlinkat(dir, name, 0) })
		if errors.Is(err, unix.EPERM) || name == "." { // only Linux has a code of its own for a folder
			if stat, _ := f.statAt(dir, name); stat.Type == core.TypeDir {
				return core.ErrNotFile
			}
		}
		return err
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
	err = f.atEntry(path, func(entry pin, _ inode) error {
		all, free, size, err := entry.blocks()
		if err == nil && all == 0 {
			return errors.ErrUnsupported
		}
		room = int64(min(free, math.MaxInt64/uint64(max(size, 1)))) * size
		return err
	})
	return room, failure("measure the room at", path, err)
}
