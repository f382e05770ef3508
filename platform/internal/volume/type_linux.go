package volume

import (
	"slices"

	"golang.org/x/sys/unix"
)

// typeNames holds the filesystems that are not ordinary. Package unix lacks some of the numbers.
var typeNames = map[uint32]string{
	unix.MSDOS_SUPER_MAGIC: "vfat", unix.EXFAT_SUPER_MAGIC: "exfat", 0x5346544e: "ntfs", 0x7366746e: "ntfs3",
	unix.SMB_SUPER_MAGIC: "cifs", unix.CIFS_SUPER_MAGIC: "cifs", unix.SMB2_SUPER_MAGIC: "smb3",
	unix.NFS_SUPER_MAGIC: "nfs", unix.V9FS_MAGIC: "9p", unix.CEPH_SUPER_MAGIC: "ceph",
	unix.AFS_SUPER_MAGIC: "afs", unix.AFS_FS_MAGIC: "afs", unix.CODA_SUPER_MAGIC: "coda",
	unix.OCFS2_SUPER_MAGIC: "ocfs2", 0x01161970: "gfs2", 0x0bd00bd0: "lustre", 0x786f4256: "vboxsf",
}

// Of returns the kind of the volume that holds fd.
func Of(fd int) (Kind, error) {
	var st unix.Statfs_t
	if err := unix.Fstatfs(fd, &st); err != nil {
		return Unknown, err
	}
	if st.Type == unix.FUSE_SUPER_MAGIC {
		return ofFUSE(fd)
	}
	return Named(typeNames[uint32(st.Type)]), nil
}

// ofFUSE asks the mount table, since every FUSE filesystem has the same number.
func ofFUSE(fd int) (Kind, error) {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return Unknown, err
	}
	mounts, err := Mounts()
	if i := slices.IndexFunc(mounts, func(m Mount) bool { return m.Device == uint64(st.Dev) }); i >= 0 { //nolint:unconvert // narrower on MIPS
		return mounts[i].Kind, nil
	}
	return Unknown, err
}
