package osfs

import (
	"errors"
	"io/fs"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

// What a handle may be opened for, beside reading attributes.
const (
	toDescribe = 0 // conflicts with no other program's handle
	toEnter    = windows.FILE_TRAVERSE
	toRead     = windows.FILE_READ_DATA
	toList     = windows.FILE_LIST_DIRECTORY
	toWrite    = windows.FILE_GENERIC_READ | windows.FILE_GENERIC_WRITE
	toAppend   = windows.FILE_APPEND_DATA // for a folder, to make folders in it
	toMark     = windows.FILE_WRITE_ATTRIBUTES
	toMove     = windows.DELETE
)

// opening is how to open a name. By default it must exist, other programs may do
// anything with it meanwhile, and a reparse point is itself what is opened.
type opening struct {
	access   uint32
	deny     uint32 // FILE_SHARE flags to leave out
	create   uint32 // FILE_DIRECTORY_FILE or FILE_NON_DIRECTORY_FILE, to make a new one
	filtered bool   // lets a reparse point do its work
}

// in opens one name in dir, or dir itself again if the name is empty.
func (o opening) in(dir windows.Handle, name string) (windows.Handle, error) {
	objectName, err := windows.NewNTUnicodeString(name)
	if err != nil {
		return 0, err
	}
	object := windows.OBJECT_ATTRIBUTES{RootDirectory: dir, ObjectName: objectName, Attributes: windows.OBJ_CASE_INSENSITIVE}
	object.Length = uint32(unsafe.Sizeof(object))
	disposition, options := uint32(windows.FILE_OPEN), windows.FILE_SYNCHRONOUS_IO_NONALERT|o.create
	if o.create != 0 {
		disposition = windows.FILE_CREATE
	}
	if !o.filtered {
		options |= windows.FILE_OPEN_REPARSE_POINT
	}
	var handle windows.Handle
	err = windows.NtCreateFile(&handle, o.access|windows.FILE_READ_ATTRIBUTES|windows.SYNCHRONIZE, &object,
		new(windows.IO_STATUS_BLOCK), nil, windows.FILE_ATTRIBUTE_NORMAL, shareAll&^o.deny, disposition, options, 0, 0)
	if o.create == 0 && errors.Is(err, windows.STATUS_DELETE_PENDING) {
		err = fs.ErrNotExist // only its name is left, until some program closes it
	}
	return handle, err
}

const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE

// entry is an open handle, and what it referred to when it was opened.
type entry struct {
	handle windows.Handle
	record
}

func (e entry) close() { _ = windows.CloseHandle(e.handle) } // nothing was written through it

func (f *Fs) openEntry(dir windows.Handle, name string, how opening) (entry, error) {
	handle, err := how.in(dir, name)
	if err != nil {
		return entry{}, err
	}
	opened := entry{handle: handle}
	if opened.record, err = f.volume.describe(handle); err != nil {
		opened.close()
	}
	return opened, err
}

// openPlain opens a plain file or folder to get at what it holds.
func (f *Fs) openPlain(dir windows.Handle, name string, want core.EntryType, access uint32) (entry, error) {
	bare, err := f.openEntry(dir, name, opening{access: access})
	switch {
	case err != nil:
		return entry{}, f.explainRefusal(dir, name, want, err)
	case bare.entryType() != want:
		bare.close()
		return entry{}, notA(want)
	case !bare.isReparsePoint():
		return bare, nil
	}
	// A cloud placeholder or a deduplicated file looks empty unless its driver is let in.
	// That would also follow a link put there in this instant, so it must be the same entry.
	defer bare.close()
	filled, err := f.openEntry(dir, name, opening{access: access, filtered: true})
	if err == nil && (filled.id != bare.id || filled.serial != bare.serial) {
		filled.close()
		return entry{}, core.ErrInUse
	}
	return filled, err
}

// explainRefusal prefers "it is not a folder" to "it may not be run", and the like.
func (f *Fs) explainRefusal(dir windows.Handle, name string, want core.EntryType, refusal error) error {
	if found, err := f.describe(dir, name); err == nil && found.entryType() != want {
		return notA(want)
	}
	return refusal
}

func notA(want core.EntryType) error {
	if want == core.TypeDir {
		return core.ErrNotDir
	}
	return core.ErrNotFile
}

// setInformation makes a change whose description is one fixed structure.
func setInformation[T any](handle windows.Handle, class uint32, info *T) error {
	return windows.NtSetInformationFile(handle, new(windows.IO_STATUS_BLOCK), (*byte)(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info)), class)
}

func getInformation[T any](handle windows.Handle, class uint32, info *T) error {
	return windows.GetFileInformationByHandleEx(handle, class, (*byte)(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info)))
}

// control calls do with a handle that cannot be closed meanwhile.
func control(conn syscall.RawConn, do func(windows.Handle) error) (err error) {
	if conn.Control(func(fd uintptr) { err = do(windows.Handle(fd)) }) != nil {
		return fs.ErrClosed
	}
	return err
}
