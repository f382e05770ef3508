//go:build !windows

package private

import (
	"errors"
	"os"
	"syscall"
)

func create(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func mkdir(path string) error { return os.Mkdir(path, 0o700) }

// patiently has nothing to wait for: a reader and a rename are never in each other's way.
func patiently(do func() error) error { return do() }

// FlushDir makes a folder's entries durable.
func FlushDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	// Some shares cannot flush a folder, and leave that to their server.
	if err = dir.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}
