package memfs

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
)

// User does to an [Fs] what a person and their programs do. It follows no link
// either, and flushes nothing: see [Fs.Sync].
type User struct{ fs *Fs }

// User returns the user's side of the folder.
func (f *Fs) User() User { return User{f} }

// WriteFile replaces a file's bytes in place, or makes it and the folders above it.
func (u User) WriteFile(path core.Path, data []byte) error {
	return u.fs.do("write", path, func() error {
		n, err := u.file(path, int64(len(data)))
		if err != nil {
			return err
		}
		return u.fs.write(n, int64(len(data)), data, 0)
	})
}

// OpenWriter holds a file open for appending, wherever its name goes meanwhile.
// If need be it makes the file and the folders above it.
func (u User) OpenWriter(path core.Path) (w io.WriteCloser, err error) {
	err = u.fs.do("open", path, func() error {
		n, err := u.file(path, 0)
		if err == nil {
			w = u.fs.open(n, path, byUser)
		}
		return err
	})
	return w, err
}

func (u User) file(path core.Path, size int64) (*node, error) {
	if err := u.makeParents(path); err != nil {
		return nil, err
	}
	return u.fs.writableFile(path, mayWrite, size)
}

// ReadFile returns a copy of a file's bytes.
func (u User) ReadFile(path core.Path) (data []byte, err error) {
	err = u.fs.with("read", path, func(n *node) error {
		if err := n.checkFile(mayRead); err != nil {
			return err
		}
		data = slices.Clone(n.data)
		return nil
	})
	return data, err
}

// MkdirAll makes a folder and those above it, where they are missing.
func (u User) MkdirAll(path core.Path) error {
	return u.fs.do("make folder", path, func() error { return u.mkdirAll(path) })
}

func (u User) mkdirAll(path core.Path) error {
	n, err := u.fs.find(path)
	if err == nil {
		return n.checkDir(0)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err = u.makeParents(path); err == nil {
		_, err = u.fs.create(path, core.TypeDir)
	}
	return err
}

func (u User) makeParents(path core.Path) error {
	dir, _ := path.Split()
	return u.mkdirAll(dir)
}

// Symlink makes a link at path, and the folders above it.
func (u User) Symlink(target string, path core.Path) error {
	return u.fs.do("link", path, func() error {
		if err := u.makeParents(path); err != nil {
			return err
		}
		n, err := u.fs.create(path, core.TypeLink)
		if err == nil {
			n.target = target
		}
		return err
	})
}

// Rename moves an entry, in place of a file or an empty folder if there is one.
func (u User) Rename(from, to core.Path) error {
	return u.fs.do("rename", from, func() error { return u.fs.rename(from, to, replaceTarget) })
}

// RemoveAll removes whatever is at path, an entry at a time, until one refuses.
func (u User) RemoveAll(path core.Path) error {
	err := u.fs.with("remove", path, u.removeAll)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (u User) removeAll(n *node) error {
	for dir := n.visible(); len(dir.children) > 0; {
		if err := dir.checkDir(mayRead | mayEnter); err != nil {
			return err
		}
		if err := u.removeAll(dir.children[len(dir.children)-1]); err != nil {
			return err
		}
	}
	return u.fs.remove(n)
}

// Chmod sets an entry's permissions.
func (u User) Chmod(path core.Path, perm fs.FileMode) error {
	return u.fs.with("chmod", path, func(n *node) error {
		u.fs.setAttributes(n.visible(), perm, n.visible().modTime)
		return nil
	})
}

// Chtimes sets an entry's modification time, in nanoseconds since 1970.
func (u User) Chtimes(path core.Path, modTime int64) error {
	return u.fs.with("chtimes", path, func(n *node) error {
		u.fs.setAttributes(n.visible(), n.visible().perm, modTime)
		return nil
	})
}

// Item is an entry in a snapshot.
type Item struct {
	Path core.Path
	core.Stat
	Content string // a file's bytes, or a link's target
}

// Snapshot returns every entry below the root, sorted by path, whatever its
// permissions. The agent's own folder is included.
func (f *Fs) Snapshot() []Item {
	f.mu.Lock()
	defer f.unlock()
	items := appendItems(nil, f.root(), "")
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(string(a.Path), string(b.Path)) })
	return items
}

func appendItems(items []Item, dir *node, path core.Path) []Item {
	for _, n := range dir.visible().children {
		item := Item{Path: path.Join(n.name), Stat: n.stat(), Content: string(n.data) + n.target}
		items = appendItems(append(items, item), n, item.Path)
	}
	return items
}
