package osfs

import (
	"io/fs"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

// Remove removes a read-only file too, as on other systems. Sparing those is the caller's part.
func (f *Fs) Remove(path core.Path) error {
	if path == "" {
		return failure("remove", path, core.ErrNotFile)
	}
	return failure("remove", path, f.atEntry(path, toMove, func(e entry) error {
		if e.entryType() == core.TypeDir {
			return core.ErrNotFile
		}
		return e.remove()
	}))
}

func (f *Fs) RemoveDir(path core.Path) error {
	if path == "" {
		return failure("remove folder", path, fs.ErrInvalid)
	}
	return failure("remove folder", path, f.atEntry(path, toMove, func(e entry) error {
		if e.entryType() != core.TypeDir {
			return core.ErrNotDir
		}
		return e.remove()
	}))
}

// remove frees the name at once, where the disk can, even if a reader has the file open.
func (e entry) remove() error {
	var how uint32 = windows.FILE_DISPOSITION_DELETE | windows.FILE_DISPOSITION_POSIX_SEMANTICS | windows.FILE_DISPOSITION_IGNORE_READONLY_ATTRIBUTE
	if err := setInformation(e.handle, windows.FileDispositionInformationEx, &how); !declined(err) {
		return err
	}
	return e.removeOnClose()
}

// removeOnClose is all that FAT and shares offer.
func (e entry) removeOnClose() (err error) {
	if e.readOnly() {
		if err := e.setAttributes(withReadOnly(e.attributes, false)); err != nil {
			return err
		}
	}
	err = setInformation(e.handle, windows.FileDispositionInformation, new(true))
	if err != nil && e.readOnly() {
		_ = e.setAttributes(e.attributes) // the first failure says more
	}
	return err
}

func (e entry) setAttributes(attributes uint32) error {
	handle, err := opening{access: toMark}.in(e.handle, "")
	if err != nil {
		return err
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // the change is made by then
	return setInformation(handle, windows.FileBasicInformation, &basicInfo{attributes: attributes})
}
