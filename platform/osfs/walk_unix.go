//go:build linux || darwin

package osfs

import (
	"io/fs"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// at calls do with the folder that holds path, and path's name in it.
// The root is "." in itself.
func (f *Fs) at(path core.Path, do func(dir int, name string) error) (err error) {
	if !valid(path) {
		return fs.ErrInvalid
	}
	parent, name := path.Split()
	if parent == names.Drafts && f.drafts.with(f.conn, func(dir int) { err = do(dir, name) }) {
		return err
	}
	return control(f.conn, func(root int) error {
		if path == "" {
			return do(root, ".")
		}
		if parent == "" {
			return do(root, name)
		}
		dir, err := descend(root, parent)
		if err != nil {
			return err
		}
		defer unix.Close(dir)
		return do(dir, name)
	})
}

// descendByName returns a handle on the folder at path, below root.
func descendByName(root int, path core.Path) (int, error) {
	dir := root
	for name := range strings.SplitSeq(string(path), "/") {
		next, err := openAt(dir, name, passThrough|unix.O_DIRECTORY|unix.O_NOFOLLOW)
		if dir != root {
			unix.Close(dir)
		}
		if err != nil {
			return -1, err
		}
		dir = next
	}
	return dir, nil
}

// atEntry calls do with whatever is at path, without opening it, so that a pipe
// or device notices nothing.
func (f *Fs) atEntry(path core.Path, do func(entry pin, stat inode) error) error {
	return f.at(path, func(dir int, name string) error {
		entry, stat, err := f.pin(dir, name)
		if err != nil {
			return err
		}
		return do(entry, stat)
	})
}

// atFile is [Fs.atEntry] for a plain file only.
func (f *Fs) atFile(path core.Path, do func(entry pin, stat inode) error) error {
	return f.atEntry(path, func(entry pin, stat inode) error {
		if stat.Type != core.TypeFile {
			return core.ErrNotFile
		}
		return do(entry, stat)
	})
}

func valid(path core.Path) bool {
	for name := range strings.SplitSeq(string(path), "/") {
		if name == "" || name == "." || name == ".." || strings.ContainsRune(name, 0) {
			return path == ""
		}
	}
	return true
}

func openAt(dir int, name string, flags int) (fd int, err error) {
	err = retry(func() error {
		fd, err = unix.Openat(dir, name, flags|unix.O_CLOEXEC, 0o666)
		return err
	})
	return fd, err
}

// control calls do with a descriptor that cannot be closed meanwhile.
func control(conn syscall.RawConn, do func(fd int) error) (err error) {
	if conn.Control(func(fd uintptr) { err = do(int(fd)) }) != nil {
		return fs.ErrClosed
	}
	return err
}
