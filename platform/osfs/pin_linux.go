package osfs

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// passThrough opens a folder only to reach what is in it.
const passThrough = unix.O_PATH

// pin holds on to an entry without opening it. Its fd is on the entry's volume.
type pin struct{ fd int }

func (f *Fs) pin(dir int, name string) (pin, inode, error) {
	fd, err := openAt(dir, name, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return pin{}, inode{}, err
	}
	stat, err := f.statAt(fd, "")
	if err != nil {
		unix.Close(fd)
	}
	return pin{fd}, stat, err
}

func (p pin) release() { unix.Close(p.fd) }

func (p pin) open(flags int) (int, error) { return openAt(unix.AT_FDCWD, procPath(p.fd), flags) }

// setModTime sets the access time too, since some FUSE drivers ignore a call that leaves one out.
func (p pin) setModTime(modTime int64) error {
	return unix.UtimesNano(procPath(p.fd), []unix.Timespec{{Nsec: unix.UTIME_NOW}, unix.NsecToTimespec(modTime)})
}

func (p pin) chmod(mode uint32) error { return unix.Chmod(procPath(p.fd), mode) }

// blocks returns the size of the volume and of its free part, and their unit.
func (p pin) blocks() (all, free uint64, size int64, err error) {
	var st unix.Statfs_t
	err = retry(func() error { return unix.Fstatfs(p.fd, &st) })
	return st.Blocks, st.Bavail, int64(st.Frsize), err //nolint:unconvert // it is narrower on 32-bit systems
}

// procPath names the very file that fd refers to, wherever it now is.
func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
