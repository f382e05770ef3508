//go:build linux || darwin

package osfs

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

// pin is an entry's name in the open folder fd. Each use refuses a link anew.
type pin struct {
	fd   int
	name string
	was  core.EntryType
}

func (f *Fs) pin(dir int, name string) (pin, inode, error) {
	stat, err := f.statAt(dir, name)
	return pin{dir, name, stat.Type}, stat, err
}

// openPinned fails with ErrNotFile if an entry of another type has taken the name.
func (f *Fs) openPinned(p pin, flags int) (int, inode, error) {
	// Without O_NONBLOCK, a pipe could hold this up for ever, and a file server's lease for 45 seconds.
	fd, err := openAt(p.fd, p.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY)
	if errors.Is(err, unix.ELOOP) {
		err = core.ErrNotFile
	}
	if err != nil {
		return -1, inode{}, err
	}
	stat, err := f.statAt(fd, "")
	if err == nil && stat.Type != p.was {
		err = core.ErrNotFile
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, stat, err
}

// setModTime sets the access time too, since some FUSE drivers ignore a call that leaves one out.
func (p pin) setModTime(modTime int64) error {
	times := []unix.Timespec{unix.NsecToTimespec(time.Now().UnixNano()), unix.NsecToTimespec(modTime)}
	return unix.UtimesNanoAt(p.fd, p.name, times, unix.AT_SYMLINK_NOFOLLOW)
}

// blocks returns the size of the volume and of its free part, and their unit.
func (p pin) blocks() (all, free uint64, size int64, err error) {
	fd := p.fd
	if p.was == core.TypeDir { // it may be a volume of its own
		if fd, err = openAt(p.fd, p.name, passThrough|unix.O_DIRECTORY|unix.O_NOFOLLOW); err != nil {
			return 0, 0, 0, err
		}
		defer unix.Close(fd)
	}
	var st unix.Statfs_t
	err = retry(func() error { return unix.Fstatfs(fd, &st) })
	return st.Blocks, st.Bavail, blockSize(&st), err
}
