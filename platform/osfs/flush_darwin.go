package osfs

import (
	"cmp"
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/internal/dylib"
)

// volumeFlush has nothing to remember on macOS.
type volumeFlush struct{}

// Flush sends each path to its drive, which is all that fsync does on macOS, and
// then has each drive empty its own cache once. That is the slow part.
func (f *Fs) Flush(paths []core.Path) error {
	run := f.newFlusher()
	drives := map[uint64]int{} // by device: a descriptor of something on it
	err := run.each(paths, func(fd int, stat inode) error {
		if err := run.fsync(fd, stat); err != nil {
			return err
		}
		run.mu.Lock()
		defer run.mu.Unlock()
		if _, held := drives[stat.device]; held {
			return nil
		}
		kept, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err == nil {
			drives[stat.device] = kept
		}
		return err
	})
	for _, fd := range drives {
		err = cmp.Or(err, failure("flush", "", emptyDriveCache(fd)))
		unix.Close(fd)
	}
	return err
}

func emptyDriveCache(fd int) error {
	err := retry(func() error {
		_, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0)
		return err
	})
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOTTY) {
		return nil // a share, for which fsync is all there is
	}
	return err
}

var loadVolumeSync = sync.OnceValues(func() (call func(fd, flags int32) int32, err error) {
	system := dylib.Open(dylib.System)
	dylib.Bind(system, "fsync_volume_np", &call)
	return call, system.Err
})

func syncVolume(fd int) error {
	const fullSync, wait = 0x1, 0x2
	call, err := loadVolumeSync()
	if err != nil {
		return err
	}
	return retry(func() error {
		if errno := call(int32(fd), fullSync|wait); errno != 0 {
			return unix.Errno(errno)
		}
		return nil
	})
}
