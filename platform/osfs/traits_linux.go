package osfs

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// diskKind groups the filesystems that behave alike.
type diskKind uint8

const (
	localDisk diskKind = iota
	fatDisk            // coarse times, no permissions, case folds
	fuseDisk           // may be anything, a share included
	networkDisk
	windowsShare // a networkDisk where case folds
)

// Filesystems and a flag that package unix has no names for.
const (
	gfs2Magic       = 0x01161970
	lustreMagic     = 0x0bd00bd0
	virtualBoxMagic = 0x786f4256
	casefoldFlag    = 0x40000000
)

func diskKindOf(fd int) (diskKind, error) {
	var st unix.Statfs_t
	if err := retry(func() error { return unix.Fstatfs(fd, &st) }); err != nil {
		return networkDisk, err // the kind that is trusted least
	}
	switch uint32(st.Type) {
	case unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC:
		return fatDisk, nil
	case unix.FUSE_SUPER_MAGIC:
		return fuseDisk, nil
	case unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC:
		return windowsShare, nil
	case unix.NFS_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC,
		unix.CODA_SUPER_MAGIC, unix.OCFS2_SUPER_MAGIC, gfs2Magic, lustreMagic, virtualBoxMagic:
		return networkDisk, nil
	default:
		return localDisk, nil
	}
}

// inKernel reports whether this kernel sees all that happens to the disk.
func (k diskKind) inKernel() bool { return k == localDisk || k == fatDisk }

func (k diskKind) shared() bool { return k == networkDisk || k == windowsShare }

func traitsOf(root int) (core.FsTraits, error) {
	kind, err := diskKindOf(root)
	return core.FsTraits{
		FoldsCase:    kind == fatDisk || kind == windowsShare || hasCasefoldFlag(root) || answersToCapitals(root),
		TrustedTimes: kind == localDisk,
		SeesWriters:  kind.inKernel() && leasesEnabled(),
		UniqueIDs:    kind == localDisk && keepsBirthTimes(root),
	}, err
}

func keepsBirthTimes(root int) bool {
	var st unix.Statx_t
	return unix.Statx(root, "", statFlags, unix.STATX_BTIME, &st) == nil && st.Mask&unix.STATX_BTIME != 0
}

func hasCasefoldFlag(dir int) bool {
	flags, err := unix.IoctlGetUint32(dir, unix.FS_IOC_GETFLAGS)
	return err == nil && flags&casefoldFlag != 0
}

// answersToCapitals finds out about FUSE, ZFS and the like without writing
// anything, once the agent's own folder is there.
func answersToCapitals(root int) bool {
	_, err := fstatat(root, strings.ToUpper(names.Private))
	return err == nil
}

func leasesEnabled() bool {
	setting, err := os.ReadFile("/proc/sys/fs/leases-enable")
	return err == nil && !strings.HasPrefix(string(setting), "0")
}
