package osfs

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

// fromSystem translates an error of this system, and passes on any other.
func fromSystem(err error) error {
	if status, ok := errors.AsType[windows.NTStatus](err); ok {
		return translateStatus(status)
	}
	if errno, ok := errors.AsType[windows.Errno](err); ok {
		return translate(errno)
	}
	return err
}

// translateStatus keeps apart what Windows' own translation calls "access denied".
func translateStatus(status windows.NTStatus) error {
	switch status {
	case windows.STATUS_FILE_IS_A_DIRECTORY:
		return core.ErrNotFile
	case windows.STATUS_DELETE_PENDING, windows.STATUS_CANNOT_DELETE:
		return core.ErrInUse
	default:
		return translate(status.Errno())
	}
}

func translate(errno windows.Errno) error {
	switch errno {
	case windows.ERROR_DIRECTORY:
		return core.ErrNotDir
	case windows.ERROR_DIR_NOT_EMPTY:
		return core.ErrNotEmpty
	case windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION, windows.ERROR_USER_MAPPED_FILE:
		return core.ErrInUse
	case windows.ERROR_NOT_SAME_DEVICE:
		return core.ErrOtherVolume
	case windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL:
		return core.ErrNoSpace
	case windows.ERROR_DISK_QUOTA_EXCEEDED:
		return fmt.Errorf("%w: %w", core.ErrNoSpace, errno)
	case windows.ERROR_WRITE_PROTECT:
		return fmt.Errorf("%w: %w", fs.ErrPermission, errno)
	case windows.ERROR_INVALID_NAME, windows.ERROR_FILENAME_EXCED_RANGE:
		return fmt.Errorf("%w: %w", fs.ErrInvalid, errno)
	case windows.ERROR_BAD_NETPATH:
		// Go takes this for fs.ErrNotExist, but a share that is away has deleted nothing.
		return errors.New(errno.Error())
	default:
		return errno
	}
}

// declined reports whether a disk's driver does not have the call that was made.
func declined(err error) bool {
	if status, ok := errors.AsType[windows.NTStatus](err); ok {
		err = status.Errno()
	}
	return errors.Is(err, errors.ErrUnsupported) ||
		errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, windows.ERROR_INVALID_PARAMETER)
}
