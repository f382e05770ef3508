package osfs

import (
	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

// passThrough opens a folder only to reach what is in it.
const passThrough = unix.O_RDONLY

func descend(root int, path core.Path) (int, error) { return descendByName(root, path) }

func (p pin) chmod(mode uint32) error {
	return unix.Fchmodat(p.fd, p.name, mode, unix.AT_SYMLINK_NOFOLLOW)
}

func blockSize(volume *unix.Statfs_t) int64 { return int64(volume.Bsize) }
