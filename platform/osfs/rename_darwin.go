package osfs

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/platform/internal/volume"
)

func (m move) exclusive() error {
	// macOS may let an entry be renamed onto itself, and not every driver heeds the flag.
	if err := m.checkFree(); err != nil {
		return err
	}
	return unix.RenameatxNp(m.fromDir, m.from, m.toDir, m.to, unix.RENAME_EXCL)
}

func (m move) exchange() error {
	// A driver that ignored the flag would destroy a file, so only APFS is asked.
	if kind, _ := volume.Of(m.fromDir); kind != (volume.Kind{}) {
		return errors.ErrUnsupported
	}
	return unix.RenameatxNp(m.fromDir, m.from, m.toDir, m.to, unix.RENAME_SWAP)
}
