package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/observe"
)

// marker says whose a synced folder is. Without it an empty folder, such as the
// mount point of an unplugged drive, would read as "delete everything".
type marker struct {
	header
	Space core.SpaceID `json:"space"`
	Root  core.NodeID  `json:"root"`
}

// folder is the absolute path of a synced folder.
type folder string

func (f folder) private(name string) string { return filepath.Join(string(f), names.Private, name) }

const markerFile = "root.json"

// checkFolder fails unless the folder is there and is the one that was set up for the space.
func (s space) checkFolder() error {
	f := s.folder()
	if info, err := os.Lstat(f.private("")); err == nil && !info.IsDir() {
		return &Problem{CodeWrongFolder, f.private("") + " is a link or a file, and must be a plain folder", "Remove it and " + s.setUpAgain() + " with --adopt"}
	}
	found, err := readDocument[marker](f.private(markerFile), "Remove it and "+s.setUpAgain()+" with --adopt; no file is deleted")
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return &Problem{CodeFolderMissing, fmt.Sprintf("the synced folder %s is missing, or has lost its marker %s/%s", f, names.Private, markerFile),
			"Nothing was deleted. If its drive is unplugged, plug it in; if the folder is gone for good, " + s.setUpAgain() + " to get the files back"}
	case err != nil:
		return err
	case found != s.marker():
		return &Problem{CodeWrongFolder, fmt.Sprintf("%s belongs to another account or server", f),
			"Nothing was deleted. Put the right folder back, or " + s.setUpAgain() + " with --adopt to sync this one"}
	}
	return nil
}

// claim is a lock on a synced folder.
type claim struct {
	*flock.Flock
	space space
	file  fs.FileInfo
}

func (s space) claimFolder(ctx context.Context) (*claim, error) {
	f := s.folder()
	if err := f.checkApart(s.home); err != nil {
		return nil, err
	}
	if err := s.checkFolder(); err != nil {
		return nil, err
	}
	lock, err := f.lock(ctx)
	if err != nil {
		return nil, err
	}
	removeLeftovers(f.private(""), markerFile)
	file, err := lock.Stat()
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &claim{lock, s, file}, nil
}

// lock returns a lock that is not held if the disk has none, as some shares do not.
func (f folder) lock(ctx context.Context) (*flock.Flock, error) {
	lock, err := takeLock(ctx, f.private(lockFile), "on the folder "+string(f))
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK) {
		return flock.New(f.private(lockFile)), nil
	}
	return lock, err
}

// check fails unless the folder's path still leads to the folder that was claimed.
func (c *claim) check() error {
	if err := c.space.checkFolder(); err != nil {
		return err
	}
	if now, err := os.Stat(c.Path()); err != nil || !os.SameFile(now, c.file) {
		return &Problem{CodeWrongFolder, fmt.Sprintf("%s was replaced while it was being synced", c.space.Folder), "Nothing was deleted. Sync again"}
	}
	return nil
}

// checkPath refuses a path that cannot be saved as it is.
func (f folder) checkPath() error {
	switch {
	case !filepath.IsAbs(string(f)):
		return fmt.Errorf("the folder %s is not an absolute path", f)
	case strings.ContainsRune(string(f), utf8.RuneError): // which is what JSON makes of a stray byte
		return fmt.Errorf("the path %s is not valid UTF-8; rename it, or choose another folder", f)
	}
	return nil
}

func (f folder) marked() bool {
	_, err := os.Lstat(f.private(markerFile))
	return err == nil
}

// checkUnused refuses a folder that already has files.
func (f folder) checkUnused() error {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w; choose another folder", err)
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != names.Private && !observe.IsLitter(e.Name())
	}) {
		return &Problem{CodeFolderInUse, fmt.Sprintf("%s is not empty", f),
			"Add --adopt to sync what is in it (nothing is overwritten or deleted), or choose another folder"}
	}
	return nil
}

func (s space) markFolder(ctx context.Context) error {
	f := s.folder()
	if err := os.MkdirAll(string(f), 0o777); err != nil {
		return err
	}
	if err := makeOwnFolder(f.private("")); err != nil {
		return err
	}
	if info, err := os.Lstat(f.private("")); err != nil || !info.IsDir() {
		return s.checkFolder()
	}
	lock, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	return writeDocument(f.private(markerFile), s.marker())
}
