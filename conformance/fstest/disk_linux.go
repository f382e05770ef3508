package fstest

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/craft-cloud/craft-cloud/core"
)

func (u diskUser) MakePipe(path core.Path) error {
	err := syscall.Mkfifo(u.full(path), 0o666)
	if errors.Is(err, syscall.EIO) { // exFAT through FUSE makes a plain file, which the kernel then rejects
		return errors.ErrUnsupported
	}
	return lacking(err)
}

func (u diskUser) Mount(path core.Path, capacity int64) error {
	if !inSandbox() {
		return fmt.Errorf("mounting outside a sandbox: %w", errors.ErrUnsupported)
	}
	return syscall.Mount("tmpfs", u.full(path), "tmpfs", 0, fmt.Sprint("size=", capacity))
}

func (u diskUser) Unmount(path core.Path) error {
	return syscall.Unmount(u.full(path), syscall.MNT_DETACH)
}
