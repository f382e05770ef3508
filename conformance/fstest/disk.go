package fstest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// OnDisk returns the [User] of a real folder. It mounts volumes only on Linux,
// in a test that runs in a sandbox.
func OnDisk(t testing.TB, dir string) User {
	// A Root, unlike the functions of package os, takes paths of any length.
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return diskUser{root}
}

type diskUser struct{ root *os.Root }

func (u diskUser) WriteFile(path core.Path, data []byte) error {
	if dir, _ := path.Split(); dir != "" {
		if err := u.MkdirAll(dir); err != nil {
			return err
		}
	}
	return u.root.WriteFile(string(path), data, 0o666)
}

func (u diskUser) ReadFile(path core.Path) ([]byte, error) { return u.root.ReadFile(string(path)) }

func (u diskUser) OpenWriter(path core.Path) (io.WriteCloser, error) {
	return u.root.OpenFile(string(path), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}

func (u diskUser) MkdirAll(path core.Path) error { return u.root.MkdirAll(string(path), 0o777) }

func (u diskUser) Rename(from, to core.Path) error { return u.root.Rename(string(from), string(to)) }

func (u diskUser) RemoveAll(path core.Path) error { return u.root.RemoveAll(string(path)) }

func (u diskUser) Chmod(path core.Path, perm fs.FileMode) error { return os.Chmod(u.full(path), perm) }

func (u diskUser) Chtimes(path core.Path, modTime int64) error {
	return os.Chtimes(u.full(path), time.Now(), time.Unix(0, modTime))
}

func (u diskUser) Symlink(target string, path core.Path) error {
	if err := u.root.Symlink(target, string(path)); err != nil {
		return lacking(err)
	}
	if _, err := u.root.Lstat(string(path)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no link was made: %w", errors.ErrUnsupported) // Wine only pretends to
	}
	return nil
}

func (u diskUser) HardLink(existing, path core.Path) error {
	return lacking(u.root.Link(string(existing), string(path)))
}

// lacking reads the refusal of a disk that has no such type of entry.
func lacking(err error) error {
	if errors.Is(err, syscall.EPERM) {
		return errors.Join(errors.ErrUnsupported, err)
	}
	return err
}

func (diskUser) CutPower() error { return errors.ErrUnsupported }

func (u diskUser) full(path core.Path) string { return filepath.Join(u.root.Name(), string(path)) }
