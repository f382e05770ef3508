// Package private makes files and folders that only their owner can read, and
// that survive a power cut once the call has returned.
//
// Windows ignores the permissions: there, they inherit those of the folder above.
package private

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// WriteFile replaces the file at path in one step: a reader, or a crash, finds
// the old bytes or the new ones.
func WriteFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	err = fill(temp, data)
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", path, errors.Join(err, os.Remove(temp.Name())))
	}
	return flushDir(dir)
}

func fill(file *os.File, data []byte) error {
	_, err := file.Write(data)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// MkdirAll makes a folder and any that are missing above it. Those that are
// already there keep their permissions.
func MkdirAll(path string) error {
	var grown []string // the folders that gain an entry
	for dir := filepath.Clean(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		grown = append(grown, filepath.Dir(dir))
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	for _, dir := range grown {
		if err := flushDir(dir); err != nil {
			return err
		}
	}
	return nil
}

func flushDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It refuses to flush a folder opened this way; NTFS journals names.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
