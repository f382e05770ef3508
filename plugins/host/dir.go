package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// makePrivateDir makes a plugin's folder if need be, and returns its absolute path.
func makePrivateDir(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("it was given no private folder")
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = makeDurably(dir)
	}
	if err != nil {
		return "", fmt.Errorf("make its private folder: %w", err)
	}
	return dir, nil
}

// makeDurably flushes each name that it adds, since a plugin may keep its whole store below them.
func makeDurably(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDurably(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil || runtime.GOOS == "windows" { // It cannot flush a folder.
		return err
	}
	names, err := os.Open(parent)
	if err != nil {
		return err
	}
	return errors.Join(names.Sync(), names.Close())
}
