package volume

import "golang.org/x/sys/unix"

// Of returns the kind of the volume that holds fd.
func Of(fd int) (Kind, error) {
	var st unix.Statfs_t
	if err := unix.Fstatfs(fd, &st); err != nil {
		return Unknown, err
	}
	return kindOf(&st), nil
}

// kindOf takes only APFS for an ordinary disk.
func kindOf(st *unix.Statfs_t) Kind {
	name := unix.ByteSliceToString(st.Fstypename[:])
	switch kind := Named(name); {
	case kind != Kind{} || name == "apfs":
		return kind
	case st.Flags&unix.MNT_LOCAL != 0:
		return Kind{Lacks: lacksBoth, CoarseTimes: true}
	}
	return Unknown
}

// Mount is a mounted volume.
type Mount struct {
	Point string
	Kind  Kind
}

// Mounts lists what is mounted, without waiting for any server.
func Mounts() ([]Mount, error) {
	count, err := unix.Getfsstat(nil, unix.MNT_NOWAIT)
	if err != nil {
		return nil, err
	}
	table := make([]unix.Statfs_t, count)
	if count, err = unix.Getfsstat(table, unix.MNT_NOWAIT); err != nil {
		return nil, err
	}
	mounts := make([]Mount, min(count, len(table)))
	for i := range mounts {
		mounts[i] = Mount{unix.ByteSliceToString(table[i].Mntonname[:]), kindOf(&table[i])}
	}
	return mounts, nil
}
