package backup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/craft-cloud/craft-cloud/backends/disk"
	"github.com/craft-cloud/craft-cloud/platform/private"
)

const lockName = ".craft-cloud-lock"

// Folder is a backup's folder on a disk, locked until it is closed.
type Folder struct {
	*disk.Store
	lock *flock.Flock
}

// Close unlocks the folder.
func (f *Folder) Close() error { return f.lock.Close() }

// FolderToWrite makes the folder if need be, and keeps every other command out of it.
func FolderToWrite(dir string) (*Folder, error) {
	if !isBackup(dir) {
		if err := private.MkdirAll(dir); err != nil {
			return nil, err
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		// Another backup may have begun since the first look.
		if slices.ContainsFunc(entries, isForeign) && !isBackup(dir) {
			return nil, ErrForeign
		}
		_ = os.Chmod(dir, 0o700) // Not every drive has modes, and what is put in it is private anyway.
	}
	return openFolder(dir, (*flock.Flock).TryLock)
}

// FolderToRead opens a folder that exists, and keeps backups out of it.
func FolderToRead(dir string) (*Folder, error) {
	if _, err := os.ReadDir(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no such folder; check its name, and that its drive is mounted")
	} else if err != nil {
		return nil, err
	}
	if !isBackup(dir) {
		return nil, ErrNoneWhole
	}
	return openFolder(dir, func(lock *flock.Flock) (bool, error) {
		if _, err := os.Stat(lock.Path()); errors.Is(err, fs.ErrNotExist) {
			return true, nil // It is a copy, which may be read-only.
		}
		return lock.TryRLock()
	})
}

func openFolder(dir string, try func(*flock.Flock) (bool, error)) (*Folder, error) {
	lock := flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o600))
	if held, err := try(lock); err != nil {
		return nil, err
	} else if !held {
		return nil, errors.New("another `backup`, `restore` or `verify` is using it; wait for that to end")
	}
	store, err := disk.Open(dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Folder{store, lock}, nil
}

func isBackup(dir string) bool {
	versions, _ := fs.Glob(os.DirFS(dir), string(formatPrefix)+"[0-9]*") // The pattern is valid.
	return len(versions) > 0
}

// isForeign passes what a new drive has, and what a first backup makes before its first object.
func isForeign(entry fs.DirEntry) bool {
	name := entry.Name()
	return !slices.Contains([]string{"lost+found", ".DS_Store", "format"}, name) &&
		!strings.HasPrefix(name, ".craft-cloud-") && !strings.HasPrefix(name, ".incoming-")
}
