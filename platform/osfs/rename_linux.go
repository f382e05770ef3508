package osfs

import "golang.org/x/sys/unix"

func (m move) exclusive() error {
	return unix.Renameat2(m.fromDir, m.from, m.toDir, m.to, unix.RENAME_NOREPLACE)
}

func (m move) exchange() error {
	return unix.Renameat2(m.fromDir, m.from, m.toDir, m.to, unix.RENAME_EXCHANGE)
}
