package osfs

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

// passThrough opens a folder only to reach what is in it.
const passThrough = unix.O_RDONLY

// pin is an entry's name in the open folder fd. macOS cannot hold on to an entry
// without opening it, so each use refuses a link anew.
type pin struct {
	fd   int
	name string
	was  core.EntryType
}

func (f *Fs) pin(dir int, name string) (pin, inode, error) {
	stat, err := f.statAt(dir, name)
	return pin{dir, name, stat.Type}, stat, err
}

func (pin) release() {}

// open fails with ErrNotFile if an entry of another type has taken the name.
func (p pin) open(flags int) (int, error) {
	fd, err := openAt(p.fd, p.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY)
	if errors.Is(err, unix.ELOOP) {
		return -1, core.ErrNotFile
	}
	if err != nil {
		return -1, err
	}
	stat, err := fstatat(fd, "")
	if err == nil && stat.Type != p.was {
		err = core.ErrNotFile
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, err
}

func (p pin) setModTime(modTime int64) error {
	when := unix.NsecToTimespec(modTime)
	return unix.UtimesNanoAt(p.fd, p.name, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
}

func (p pin) chmod(mode uint32) error {
	return unix.Fchmodat(p.fd, p.name, mode, unix.AT_SYMLINK_NOFOLLOW)
}

// blocks returns the size of the volume and of its free part, and their unit.
func (p pin) blocks() (all, free uint64, size int64, err error) {
	fd := p.fd
	if p.was == core.TypeDir { // it may be a volume of its own
		if fd, err = p.open(unix.O_RDONLY); err != nil {
			return 0, 0, 0, err
		}
		defer unix.Close(fd)
	}
	var st unix.Statfs_t
	err = retry(func() error { return unix.Fstatfs(fd, &st) })
	return st.Blocks, st.Bavail, int64(st.Bsize), err
}
