package osfs

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

const statFlags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_EMPTY_PATH | unix.AT_NO_AUTOMOUNT

// chooseStat prefers statx, which older NAS kernels and container profiles lack.
func chooseStat(root int) (statFunc, error) {
	if err := unix.Access(procPath(root), unix.F_OK); err != nil {
		return nil, errors.New("/proc is not available; mount it")
	}
	if _, err := statx(root, ""); errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		return fstatat, nil
	}
	return statx, nil
}

func statx(dir int, name string) (inode, error) {
	var st unix.Statx_t
	err := retry(func() error {
		return unix.Statx(dir, name, statFlags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st)
	})
	if err != nil {
		return inode{}, err
	}
	stat := newStat(uint32(st.Mode), int64(st.Size))
	stat.ModTime = nanoseconds(st.Mtime.Sec, int64(st.Mtime.Nsec))
	stat.ChangeTime = nanoseconds(st.Ctime.Sec, int64(st.Ctime.Nsec))
	var birth int64
	if st.Mask&unix.STATX_BTIME != 0 {
		birth = nanoseconds(st.Btime.Sec, int64(st.Btime.Nsec))
	}
	stat.ID = fileID(st.Ino, birth)
	return inode{
		Stat:      stat,
		links:     uint64(st.Nlink),
		device:    unix.Mkdev(st.Dev_major, st.Dev_minor),
		mountRoot: st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0,
	}, nil
}

func fstatat(dir int, name string) (inode, error) {
	var st unix.Stat_t
	if err := retry(func() error { return unix.Fstatat(dir, name, &st, statFlags) }); err != nil {
		return inode{}, err
	}
	stat := newStat(st.Mode, st.Size)
	stat.ModTime = nanoseconds(st.Mtim.Unix())
	stat.ChangeTime = nanoseconds(st.Ctim.Unix())
	stat.ID = fileID(st.Ino, 0)
	return inode{Stat: stat, links: uint64(st.Nlink), device: uint64(st.Dev)}, nil //nolint:unconvert // narrower on some systems
}

// fileID spreads the birth time over all 64 bits, so that a reused inode gets a
// new ID. IDs are stored, so the formula must not change; and it leaves out the
// device, whose number changes between boots.
func fileID(number uint64, birth int64) core.FileID {
	const goldenRatio = 0x9e3779b97f4a7c15
	return core.FileID(number ^ uint64(birth)*goldenRatio)
}
