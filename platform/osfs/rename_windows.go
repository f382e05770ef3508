package osfs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

func (f *Fs) Rename(from, to core.Path) error {
	return failure("rename", from+" to "+to, f.atBoth(from, to, func(source, target place) error {
		if err := checkNewName(target.name); err != nil {
			return err
		}
		moving, err := f.openEntry(source.dir, source.name, opening{access: toMove})
		if err != nil {
			return err
		}
		defer moving.close()
		// Windows would allow a rename onto the entry itself, or onto a hard link to it.
		if _, err := f.describe(target.dir, target.name); err != nil {
			return moving.moveTo(target)
		}
		if from == to || names.Fold(string(from)) != names.Fold(string(to)) {
			return fs.ErrExist
		}
		return f.respell(moving, source, target)
	}))
}

func (f *Fs) Exchange(a, b core.Path) error {
	return failure("exchange", a+" and "+b, errors.ErrUnsupported)
}

// place is a name in an open folder.
type place struct {
	dir  windows.Handle
	name string
}

func (f *Fs) atBoth(from, to core.Path, do func(source, target place) error) error {
	if from == "" || to == "" {
		return fs.ErrInvalid
	}
	return f.at(from, func(fromDir windows.Handle, fromName string) error {
		return f.at(to, func(toDir windows.Handle, toName string) error {
			if inside(to, from) {
				return fs.ErrInvalid
			}
			return do(place{fromDir, fromName}, place{toDir, toName})
		})
	})
}

// renameInfo is FILE_RENAME_INFORMATION.
type renameInfo struct {
	_         uint32 // whether to replace
	dir       windows.Handle
	nameBytes uint32
	name      [maxName + 1]uint16
}

// moveTo renames in one step, which fails if the name is taken.
func (e entry) moveTo(target place) error {
	name, err := windows.UTF16FromString(target.name)
	if err != nil {
		return err
	}
	info := renameInfo{dir: target.dir, nameBytes: 2 * uint32(len(name)-1)}
	copy(info.name[:], name)
	err = setInformation(e.handle, windows.FileRenameInformation, &info)
	if errors.Is(err, windows.STATUS_ACCESS_DENIED) && e.entryType() == core.TypeDir && takesFolders(target.dir) {
		return core.ErrInUse // permissions allow it, so something below it is open
	}
	return err
}

func takesFolders(dir windows.Handle) bool {
	handle, err := opening{access: toAppend}.in(dir, "")
	return err == nil && windows.CloseHandle(handle) == nil
}

// respell changes the case of a name. Windows' own disks do that in one step. Where
// it is taken for no change, it goes by way of a third name: a visible one, so that a
// crash in between hides nothing from the user or from a scan.
func (f *Fs) respell(moving entry, source, target place) error {
	if err := moving.moveTo(target); err != nil {
		return err
	}
	if stored, err := f.storedName(target.dir, target.name); err != nil || stored == target.name {
		return err
	}
	between := place{target.dir, fmt.Sprintf("%.50s (renaming %.8s)", target.name, rand.Text())}
	if err := moving.moveTo(between); err != nil {
		return err
	}
	err := moving.moveTo(target)
	if err != nil && moving.moveTo(source) != nil {
		return fmt.Errorf("it was left as %q: %s", between.name, err.Error())
	}
	return err
}
