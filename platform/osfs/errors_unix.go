//go:build linux || darwin

package osfs

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

// fromSystem translates an error of this system, and passes on any other.
func fromSystem(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return translate(errno)
	}
	return err
}

func translate(errno unix.Errno) error {
	switch errno {
	case unix.ENOTDIR, unix.ELOOP:
		return core.ErrNotDir
	case unix.EISDIR:
		return core.ErrNotFile
	case unix.ENOTEMPTY:
		return core.ErrNotEmpty
	case unix.EBUSY, unix.ETXTBSY, unix.EWOULDBLOCK:
		return core.ErrInUse
	case unix.EXDEV:
		return core.ErrOtherVolume
	case unix.ENOSPC:
		return core.ErrNoSpace
	case unix.EDQUOT:
		return fmt.Errorf("%w: %w", core.ErrNoSpace, errno)
	case unix.EROFS:
		return fmt.Errorf("%w: %w", fs.ErrPermission, errno)
	case unix.ENAMETOOLONG, unix.EILSEQ:
		return fmt.Errorf("%w: %w", fs.ErrInvalid, errno)
	case unix.EINVAL:
		return fs.ErrInvalid
	default:
		return errno
	}
}

// retry repeats a system call that a signal cut short, as happens on FUSE and
// network mounts whenever Go preempts a goroutine.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
