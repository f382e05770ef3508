package osfs

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

func (f *Fs) Stat(path core.Path) (core.Stat, error) {
	var stat core.Stat
	err := f.at(path, func(dir int, name string) (err error) {
		stat, err = f.describe(dir, name)
		return err
	})
	return stat, failure("stat", path, err)
}

func (f *Fs) List(path core.Path) ([]core.Entry, error) {
	var entries []core.Entry
	err := f.at(path, func(parent int, name string) error {
		dir, err := openAt(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW)
		if err != nil {
			return err
		}
		listing := os.NewFile(uintptr(dir), name)
		defer listing.Close()
		names, err := listing.Readdirnames(-1)
		if err != nil {
			return err
		}
		slices.Sort(names)
		// A name that is replaced during the listing can come twice.
		entries, err = f.describeAll(dir, slices.Compact(names))
		return err
	})
	return entries, failure("list", path, err)
}

func (f *Fs) describeAll(dir int, names []string) ([]core.Entry, error) {
	entries := make([]core.Entry, 0, len(names))
	for _, name := range names {
		switch stat, err := f.describe(dir, name); {
		case err == nil:
			entries = append(entries, core.Entry{Name: name, Stat: stat})
		case !errors.Is(err, unix.ENOENT):
			return nil, err
		}
	}
	return entries, nil
}

func (f *Fs) describe(dir int, name string) (core.Stat, error) {
	entry, err := f.statAt(dir, name)
	if err != nil || entry.Type != core.TypeDir || name == "." {
		return entry.Stat, err
	}
	// The device tells where the kernel is too old to say, and of btrfs subvolumes.
	parent, err := f.statAt(dir, "")
	entry.Mount = entry.mountRoot || entry.device != parent.device
	return entry.Stat, err
}

// inode is a [core.Stat] with what is needed to tell volumes apart.
type inode struct {
	core.Stat
	device    uint64
	mountRoot bool
}

// statFunc describes name in dir, or dir itself if name is empty. It follows no link.
type statFunc func(dir int, name string) (inode, error)

const statFlags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_EMPTY_PATH | unix.AT_NO_AUTOMOUNT

// chooseStat prefers statx, which older NAS kernels and container profiles lack.
func chooseStat(root int) statFunc {
	if _, err := statx(root, ""); errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		return fstatat
	}
	return statx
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
	return inode{Stat: stat, device: uint64(st.Dev)}, nil //nolint:unconvert // narrower on MIPS
}

func newStat(mode uint32, size int64) core.Stat {
	stat := core.Stat{Perm: fs.FileMode(mode).Perm(), Type: core.TypeSpecial}
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		stat.Type, stat.Size = core.TypeFile, size
	case unix.S_IFDIR:
		stat.Type = core.TypeDir
	case unix.S_IFLNK:
		stat.Type = core.TypeLink
	}
	return stat
}

// fileID spreads the birth time over all 64 bits, so that a reused inode gets a
// new ID. IDs are stored, so the formula must not change; and it leaves out the
// device, whose number changes between boots.
func fileID(number uint64, birth int64) core.FileID {
	const goldenRatio = 0x9e3779b97f4a7c15
	return core.FileID(number ^ uint64(birth)*goldenRatio)
}

// nanoseconds saturates for times that are centuries away, where it would overflow.
func nanoseconds(sec, nsec int64) int64 {
	const perSecond = 1_000_000_000
	const limit = math.MaxInt64/perSecond - 1
	return min(max(sec, -limit), limit)*perSecond + nsec
}
