package osfs

import (
	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

func chooseStat(int) (statFunc, error) { return fstatat, nil }

func fstatat(dir int, name string) (inode, error) {
	var st unix.Stat_t
	err := retry(func() error {
		if name == "" {
			return unix.Fstat(dir, &st)
		}
		return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	})
	if err != nil {
		return inode{}, err
	}
	stat := newStat(uint32(st.Mode), st.Size)
	stat.ModTime = nanoseconds(st.Mtim.Unix())
	stat.ChangeTime = nanoseconds(st.Ctim.Unix())
	// APFS does not reuse these. The birth time is no help: it follows an earlier modification time.
	stat.ID = core.FileID(st.Ino)
	return inode{Stat: stat, links: uint64(st.Nlink), device: uint64(st.Dev)}, nil
}
