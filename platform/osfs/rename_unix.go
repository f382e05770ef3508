//go:build linux || darwin

package osfs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

func (f *Fs) Rename(from, to core.Path) error {
	err := f.rename(from, to)
	if errors.Is(err, unix.EEXIST) && names.Fold(string(from)) == names.Fold(string(to)) && f.isOtherSpelling(to, from) {
		err = f.respell(from, to)
	}
	return failure("rename", from+" to "+to, err)
}

func (f *Fs) Exchange(a, b core.Path) error {
	err := f.atBoth(a, b, move.exchange)
	if lacksFlag(err, a, b) {
		err = fmt.Errorf("%w on this kind of disk", errors.ErrUnsupported)
	}
	return failure("exchange", a+" and "+b, err)
}

// move is two names, each in an open folder.
type move struct {
	fromDir int
	from    string
	toDir   int
	to      string
}

func (f *Fs) atBoth(from, to core.Path, do func(move) error) error {
	if from == "" || to == "" {
		return fs.ErrInvalid
	}
	return f.at(from, func(fromDir int, fromName string) error {
		return f.at(to, func(toDir int, toName string) error {
			return retry(func() error { return do(move{fromDir, fromName, toDir, toName}) })
		})
	})
}

// rename never replaces, by the safest means that the disk has.
func (f *Fs) rename(from, to core.Path) error {
	return f.atBoth(from, to, func(m move) error {
		if err := m.exclusive(); !lacksFlag(err, from, to) {
			return err
		}
		// Only in the agent's own folder is nothing saved under the old name between the two steps.
		if isPrivate(from) && !isPrivate(to) {
			switch err := retry(func() error { return unix.Linkat(m.fromDir, m.from, m.toDir, m.to, 0) }); {
			case err == nil:
				// The file has landed. A name that stays behind is as harmless as after a crash.
				_ = retry(func() error { return unix.Unlinkat(m.fromDir, m.from, 0) })
				return nil
			case errors.Is(err, unix.EEXIST):
				return err
			}
		}
		f.unguarded.Lock()
		defer f.unguarded.Unlock()
		if err := m.checkFree(); err != nil {
			return err
		}
		return unix.Renameat(m.fromDir, m.from, m.toDir, m.to)
	})
}

// checkFree fails with EEXIST if the new name is taken.
func (m move) checkFree() error {
	switch err := unix.Fstatat(m.toDir, m.to, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW); {
	case err == nil:
		return unix.EEXIST
	case errors.Is(err, unix.ENOENT):
		return nil
	default:
		return err
	}
}

// lacksFlag reports whether a rename failed because the disk has none of that kind.
// EINVAL means both that and a folder moved into itself.
func lacksFlag(err error, from, to core.Path) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) && !inside(from, to) && !inside(to, from)
}

// isPrivate reports whether path is in the agent's own folder, of which each volume has one.
func isPrivate(path core.Path) bool { return slices.Contains(path.Names(), names.Private) }

// isOtherSpelling reports whether a path that the disk calls taken is only the
// entry beside it, spelt differently. Nothing but a listing tells.
func (f *Fs) isOtherSpelling(taken, entry core.Path) bool {
	dir, name := taken.Split()
	if entryDir, _ := entry.Split(); entryDir != dir {
		return false
	}
	listed := true
	_ = f.at(taken, func(dir int, _ string) error {
		return withNames(dir, ".", func(_ int, names []string) error {
			listed = slices.Contains(names, name)
			return nil
		})
	})
	return !listed
}

// respell changes the case of a name where case folds. The system takes such a rename
// for a clash or for no change, so it goes by way of a third name: a visible one,
// so that a crash in between hides nothing from the user or from a scan.
func (f *Fs) respell(from, to core.Path) error {
	dir, name := to.Split()
	between := dir.Join(fmt.Sprintf("%.50s (renaming %.8s)", name, rand.Text()))
	if err := f.rename(from, between); err != nil {
		return err
	}
	err := f.rename(between, to)
	if err != nil && f.rename(between, from) != nil {
		return fmt.Errorf("it was left at %q: %s", between, err.Error())
	}
	return err
}
