package osfs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

func (f *Fs) Rename(from, to core.Path) error {
	err := f.rename(from, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EEXIST) && names.Fold(string(from)) == names.Fold(string(to)) && f.isOtherSpelling(to, from) {
		err = f.respell(from, to)
	}
	return failure("rename", from+" to "+to, err)
}

func (f *Fs) Exchange(a, b core.Path) error {
	return failure("exchange", a+" and "+b, f.rename(a, b, unix.RENAME_EXCHANGE))
}

func (f *Fs) rename(from, to core.Path, how uint) error {
	if from == "" || to == "" {
		return fs.ErrInvalid
	}
	err := f.at(from, func(fromDir int, fromName string) error {
		return f.at(to, func(toDir int, toName string) error {
			return retry(func() error { return unix.Renameat2(fromDir, fromName, toDir, toName, how) })
		})
	})
	// The one code means both a folder moved into itself and a flag that the disk lacks.
	if errors.Is(err, unix.EINVAL) && !inside(from, to) && !inside(to, from) {
		return fmt.Errorf("%w on this kind of disk", errors.ErrUnsupported)
	}
	return err
}

func inside(path, dir core.Path) bool {
	return strings.HasPrefix(names.Fold(string(path)), names.Fold(string(dir))+"/")
}

// isOtherSpelling reports whether a path that the disk calls taken is only the
// entry beside it, spelt differently. Nothing but a listing tells.
func (f *Fs) isOtherSpelling(taken, entry core.Path) bool {
	dir, name := taken.Split()
	if entryDir, _ := entry.Split(); entryDir != dir {
		return false
	}
	var listed []os.DirEntry
	err := f.at(taken, func(dir int, _ string) (err error) {
		listed, err = os.ReadDir(procPath(dir))
		return err
	})
	return err == nil && !slices.ContainsFunc(listed, func(e os.DirEntry) bool { return e.Name() == name })
}

// respell changes the case of a name where case folds. Linux takes such a rename
// for a clash or for no change, so it goes by way of a third name: a visible one,
// so that a crash in between hides nothing from the user or from a scan.
func (f *Fs) respell(from, to core.Path) error {
	dir, name := to.Split()
	between := dir.Join(fmt.Sprintf("%.50s (renaming %.8s)", name, rand.Text()))
	if err := f.rename(from, between, unix.RENAME_NOREPLACE); err != nil {
		return err
	}
	err := f.rename(between, to, unix.RENAME_NOREPLACE)
	if err != nil && f.rename(between, from, unix.RENAME_NOREPLACE) != nil {
		return fmt.Errorf("it was left at %q: %s", between, err.Error())
	}
	return err
}
