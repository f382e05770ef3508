package volume

import "golang.org/x/sys/unix"

// Of returns the kind of the volume that holds fd.
func Of(fd int) (Kind, error) {
	var st unix.Statfs_t
	if err := unix.Fstatfs(fd, &st); err != nil {
		return Unknown, err
	}
	kind := Named(TypeName(&st))
	if kind == (Kind{}) && st.Flags&unix.MNT_LOCAL == 0 {
		return Unknown, nil
	}
	return kind, nil
}

// TypeName is what macOS calls a volume's filesystem.
func TypeName(st *unix.Statfs_t) string { return unix.ByteSliceToString(st.Fstypename[:]) }
