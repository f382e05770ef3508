package osfs

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/internal/volume"
)

func traitsOf(root int, kind volume.Kind) core.FsTraits {
	return core.FsTraits{
		FoldsCase:    hasCasefoldFlag(root),
		TrustedTimes: kind.TrustedTimes(),
		SeesWriters:  !kind.Indirect && leasesEnabled(),
		UniqueIDs:    kind == volume.Kind{} && keepsBirthTimes(root),
	}
}

func keepsBirthTimes(root int) bool {
	var st unix.Statx_t
	return unix.Statx(root, "", statFlags, unix.STATX_BTIME, &st) == nil && st.Mask&unix.STATX_BTIME != 0
}

func hasCasefoldFlag(dir int) bool {
	const casefoldFlag = 0x40000000
	flags, err := unix.IoctlGetUint32(dir, unix.FS_IOC_GETFLAGS)
	return err == nil && flags&casefoldFlag != 0
}

func leasesEnabled() bool {
	setting, err := os.ReadFile("/proc/sys/fs/leases-enable")
	return err == nil && !strings.HasPrefix(string(setting), "0")
}

// HasWriter asks for a read lease, which Linux refuses while the file is open for
// writing, and gives it straight back. A program that opens the file in that
// microsecond waits for it to pass, or is told to try again if it asked never to
// wait. We then get a SIGIO, which Go ignores.
func (f *file) HasWriter() bool {
	refused := false
	_ = control(f.conn, func(fd int) error {
		_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
		if err == nil {
			_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
			return err
		}
		if errors.Is(err, unix.EAGAIN) {
			// A share refuses any lease that its server has not granted.
			refused = !f.kind.Shared
		}
		return err
	})
	return refused
}
