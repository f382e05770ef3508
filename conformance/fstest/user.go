// Package fstest checks implementations of [core.Fs] and [core.Watcher] against
// their contracts. Each case is named for the promise that it checks.
//
// The suites change the folder behind the implementation's back through a [User].
// [OnDisk] is one for any real folder.
package fstest

import (
	"errors"
	"io"
	"io/fs"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

// User acts on the folder under test as a person and their programs do.
// A method may fail with errors.ErrUnsupported, which skips the cases that need it.
type User interface {
	// WriteFile replaces a file's bytes in place, or makes it and the folders above it.
	WriteFile(path core.Path, data []byte) error
	ReadFile(path core.Path) ([]byte, error)
	// OpenWriter holds a file open for appending.
	OpenWriter(path core.Path) (io.WriteCloser, error)
	MkdirAll(path core.Path) error
	// Rename replaces a file that is in the way.
	Rename(from, to core.Path) error
	RemoveAll(path core.Path) error
	Chmod(path core.Path, perm fs.FileMode) error
	Chtimes(path core.Path, modTime int64) error
	Symlink(target string, path core.Path) error
	HardLink(existing, path core.Path) error
	MakePipe(path core.Path) error
	// Mount covers a folder with an empty volume that holds about capacity bytes.
	Mount(path core.Path, capacity int64) error
	Unmount(path core.Path) error
	// CutPower loses some of what is not durable. The Fs is usable afterwards.
	CutPower() error
}

// scene is a case's view of the user. Its helpers fail the case if they fail.
type scene struct {
	*testing.T
	user User
}

func (s scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// need is must for a step that the user may be unable to take.
func (s scene) need(err error) {
	s.Helper()
	if errors.Is(err, errors.ErrUnsupported) {
		s.Skip(err)
	}
	s.must(err)
}

func (s scene) write(path core.Path, content string) {
	s.Helper()
	s.must(s.user.WriteFile(path, []byte(content)))
}

// files makes files that each hold their own path.
func (s scene) files(paths ...core.Path) {
	s.Helper()
	for _, path := range paths {
		s.write(path, string(path))
	}
}

func (s scene) wantContent(path core.Path, want string) {
	s.Helper()
	if got, err := s.user.ReadFile(path); err != nil || string(got) != want {
		s.Errorf("%s holds %.40q (%v), want %.40q", path, got, err, want)
	}
}

func (s scene) holdOpen(path core.Path) io.WriteCloser {
	s.Helper()
	w, err := s.user.OpenWriter(path)
	s.need(err)
	s.Cleanup(func() { w.Close() })
	return w
}

// restrict takes permissions away until the case ends. It skips the case where
// they do not bind, as for root.
func (s scene) restrict(path core.Path, perm fs.FileMode) {
	s.Helper()
	const probe = "permission probe"
	s.files(probe)
	s.need(s.user.Chmod(probe, 0))
	_, err := s.user.ReadFile(probe)
	s.must(s.user.RemoveAll(probe))
	if err == nil {
		s.Skip("permissions do not bind this user")
	}
	s.must(s.user.Chmod(path, perm))
	s.Cleanup(func() { _ = s.user.Chmod(path, 0o755) })
}

// mount makes a folder and covers it with a volume until the case ends.
func (s scene) mount(path core.Path, capacity int64) {
	s.Helper()
	s.must(s.user.MkdirAll(path))
	s.need(s.user.Mount(path, capacity))
	s.Cleanup(func() { _ = s.user.Unmount(path) })
}
