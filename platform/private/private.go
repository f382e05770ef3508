// Package private makes files and folders that only their owner can read, and
// that survive a power cut once the call has returned.
//
// On Windows they get an access list that names only the user and the system,
// and inherits nothing.
package private

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// WriteFile replaces the file at path in one step: a reader, or a crash, finds
// the old bytes or the new ones.
func WriteFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	temp, err := create(filepath.Join(dir, "."+filepath.Base(path)+"."+rand.Text()[:10]+".tmp"))
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	err = fill(temp, data)
	if err == nil {
		err = patiently(func() error { return os.Rename(temp.Name(), path) })
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", path, errors.Join(err, os.Remove(temp.Name())))
	}
	return FlushDir(dir)
}

// ReadFile reads a file that [WriteFile] may be replacing.
func ReadFile(path string) (data []byte, err error) {
	err = patiently(func() error {
		data, err = os.ReadFile(path)
		return err
	})
	return data, err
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
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := MkdirAll(parent); err != nil {
			return err
		}
		if err := mkdir(path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := FlushDir(parent); err != nil {
			return err
		}
	}
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return &fs.PathError{Op: "mkdir", Path: path, Err: syscall.ENOTDIR}
	}
	return err
}
