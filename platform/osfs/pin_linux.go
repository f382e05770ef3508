package osfs

import (
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

// passThrough opens a folder only to reach what is in it.
const passThrough = unix.O_PATH

// descend is [descendByName] in one call. That has the last word on any failure,
// since old kernels, sandboxes and very long paths refuse the short way.
func descend(root int, path core.Path) (int, error) {
	how := unix.OpenHow{Flags: passThrough | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if dir, err := unix.Openat2(root, string(path), &how); err == nil {
		return dir, nil
	}
	return descendByName(root, path)
}

// chmod goes by way of a handle, since before Linux 6.6 it would follow a link.
func (p pin) chmod(mode uint32) error {
	fd, err := openAt(p.fd, p.name, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod(procPath(fd), mode)
}

func blockSize(volume *unix.Statfs_t) int64 { return int64(volume.Frsize) } //nolint:unconvert // it is narrower on 32-bit systems

// procPath names the very file that fd refers to, wherever it now is.
func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
