package osfs

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

func (f *Fs) Open(path core.Path) (core.File, error) {
	var opened *file
	err := f.at(path, func(dir windows.Handle, name string) error {
		plain, err := f.openPlain(dir, name, core.TypeFile, toRead)
		if err == nil {
			opened, err = f.newFile(plain.handle, path)
		}
		return err
	})
	if err != nil {
		return nil, failure("open", path, err)
	}
	return opened, nil
}

func (f *Fs) OpenDraft(path core.Path) (core.Draft, error) {
	var opened *file
	err := f.at(path, func(dir windows.Handle, name string) error {
		plain, err := f.openPlain(dir, name, core.TypeFile, toWrite)
		if errors.Is(err, windows.STATUS_OBJECT_NAME_NOT_FOUND) || errors.Is(err, fs.ErrNotExist) {
			if err = checkNewName(name); err == nil {
				plain.handle, err = opening{access: toWrite, create: windows.FILE_NON_DIRECTORY_FILE}.in(dir, name)
			}
		}
		if err == nil {
			opened, err = f.newFile(plain.handle, path)
		}
		return err
	})
	if err != nil {
		return nil, failure("open", path, err)
	}
	return draft{opened}, nil
}

// file is a [core.File].
type file struct {
	path   core.Path // where it was opened, for errors
	handle *os.File
	conn   syscall.RawConn
	volume volume
}

func (f *Fs) newFile(raw windows.Handle, path core.Path) (*file, error) {
	handle := os.NewFile(uintptr(raw), string(path))
	conn, err := handle.SyscallConn()
	if err != nil {
		handle.Close()
		return nil, err
	}
	return &file{path: path, handle: handle, conn: conn, volume: f.volume}, nil
}

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.handle.ReadAt(p, off)
	return n, failure("read", f.path, err)
}

func (f *file) Stat() (stat core.Stat, err error) {
	err = control(f.conn, func(handle windows.Handle) error {
		found, err := f.volume.describe(handle)
		stat = f.volume.stat(found)
		return err
	})
	return stat, failure("stat", f.path, err)
}

// HasWriter opens the file again on condition that nobody writes to it, and closes it
// at once. A program that opens it for writing in those microseconds is refused.
func (f *file) HasWriter() bool {
	err := control(f.conn, func(handle windows.Handle) error {
		probe, err := opening{access: toRead, deny: windows.FILE_SHARE_WRITE}.in(handle, "")
		if err != nil {
			return err
		}
		return windows.CloseHandle(probe)
	})
	return errors.Is(err, windows.STATUS_SHARING_VIOLATION)
}

func (f *file) Close() error { return failure("close", f.path, f.handle.Close()) }

// draft is a [core.Draft].
type draft struct{ *file }

func (d draft) WriteAt(p []byte, off int64) (int, error) {
	n, err := d.handle.WriteAt(p, off)
	return n, failure("write", d.path, err)
}

func (d draft) Truncate(size int64) error { return failure("resize", d.path, d.handle.Truncate(size)) }
