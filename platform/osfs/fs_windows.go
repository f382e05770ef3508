package osfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

// Fs is a synced folder on a real disk. It stays the same folder if that is
// moved, and keeps its volume busy until it is closed.
type Fs struct {
	root   *os.File
	conn   syscall.RawConn // lends out root's handle, safely against Close
	volume volume
}

var _ core.Fs = (*Fs)(nil)

// Open opens the folder at root, which may itself be a link.
func Open(root string) (*Fs, error) {
	name, err := windows.UTF16PtrFromString(root)
	if err != nil {
		return nil, failure("open", core.Path(root), fs.ErrInvalid)
	}
	handle, err := windows.CreateFile(name, toEnter|windows.FILE_READ_ATTRIBUTES, shareAll, nil,
		windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, failure("open", core.Path(root), err)
	}
	f := &Fs{root: os.NewFile(uintptr(handle), root)}
	if f.conn, err = f.root.SyscallConn(); err == nil {
		err = control(f.conn, f.probe)
	}
	if err != nil {
		f.root.Close()
		return nil, failure("open", core.Path(root), err)
	}
	return f, nil
}

func (f *Fs) probe(root windows.Handle) (err error) {
	if f.volume, err = volumeOf(root); err != nil {
		return fmt.Errorf("identify the disk: %w", err)
	}
	found, err := f.volume.describe(root)
	if err == nil && found.entryType() != core.TypeDir {
		return core.ErrNotDir
	}
	return err
}

// Close releases the folder. Files and drafts that are open stay usable.
func (f *Fs) Close() error { return f.root.Close() }

func (f *Fs) Traits() core.FsTraits { return f.volume.traits() }

// SetAttributes keeps of the permissions only whether the owner may write.
func (f *Fs) SetAttributes(path core.Path, perm fs.FileMode, modTime int64) error {
	return failure("set attributes of", path, f.at(path, func(dir windows.Handle, name string) error {
		file, err := f.openPlain(dir, name, core.TypeFile, toMark)
		if err != nil {
			return err
		}
		defer file.close()
		readOnly := perm&0o200 == 0
		if readOnly && !file.readOnly() {
			// Once it is read-only, Flush cannot get at its bytes.
			if err := f.flushEntry(dir, name); err != nil && !errors.Is(err, errUnreachable) {
				return err
			}
		}
		change := basicInfo{written: fileTimeOf(modTime), attributes: withReadOnly(file.attributes, readOnly)}
		return setInformation(file.handle, windows.FileBasicInformation, &change)
	}))
}

func withReadOnly(attributes uint32, readOnly bool) uint32 {
	if readOnly {
		return attributes&^windows.FILE_ATTRIBUTE_NORMAL | windows.FILE_ATTRIBUTE_READONLY
	}
	// Zero would change nothing, and "normal" is ignored beside any other.
	return attributes&^windows.FILE_ATTRIBUTE_READONLY | windows.FILE_ATTRIBUTE_NORMAL
}

func (f *Fs) Mkdir(path core.Path) error {
	return failure("make folder", path, f.at(path, func(dir windows.Handle, name string) error {
		if name == "" {
			return fs.ErrExist
		}
		if err := checkNewName(name); err != nil {
			return err
		}
		made, err := opening{access: toList, create: windows.FILE_DIRECTORY_FILE}.in(dir, name)
		if err != nil {
			return err
		}
		return windows.CloseHandle(made)
	}))
}

func (f *Fs) Room(path core.Path) (room int64, err error) {
	err = f.atEntry(path, toDescribe, func(e entry) error {
		var size struct {
			units, freeUnits            int64 // within this user's quota
			sectorsPerUnit, sectorBytes uint32
		}
		err := getVolumeInformation(e.handle, fsSizeInformation, &size)
		if declined(err) || err == nil && size.units == 0 {
			return errors.ErrUnsupported
		}
		room = size.freeUnits * int64(size.sectorsPerUnit) * int64(size.sectorBytes)
		return err
	})
	return room, failure("measure the room at", path, err)
}
