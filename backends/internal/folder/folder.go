// Package folder makes the names in a folder survive a power cut.
package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Make creates an owner-only folder in one that exists. It flushes the name even
// if the folder was there, since whoever made it may not have got that far.
func Make(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Flush(filepath.Dir(path))
}

// MakeAll creates whichever of path and the folders above it are missing.
func MakeAll(path string) error {
	_, err := os.Stat(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return err
	}
	if err := MakeAll(filepath.Dir(path)); err != nil {
		return err
	}
	return Make(path)
}

// Flush puts a folder's names on stable storage.
func Flush(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It refuses to flush a folder opened this way; NTFS journals names.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
