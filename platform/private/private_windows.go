package private

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func create(path string) (file *os.File, err error) {
	err = makeForOwner("create", path, func(name *uint16, security *windows.SecurityAttributes) error {
		handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, windows.FILE_SHARE_READ, security, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
		if err == nil {
			file = os.NewFile(uintptr(handle), path)
		}
		return err
	})
	return file, err
}

func mkdir(path string) error { return makeForOwner("mkdir", path, windows.CreateDirectory) }

// makeForOwner gives an entry its access list as it is made, so it is never open to others.
func makeForOwner(op, path string, create func(*uint16, *windows.SecurityAttributes) error) error {
	security, err := ownerOnly()
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = create(name, security)
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

func ownerOnly() (*windows.SecurityAttributes, error) {
	token, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	// Protected from inheriting; full access for the user and the system, here and below.
	descriptor, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + token.User.Sid.String() + ")(A;OICI;FA;;;SY)")
	return &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: descriptor}, err
}

// patience outlasts a reader or a virus scanner, either of which stops a file from being replaced.
const patience = 2 * time.Second

// patiently repeats do while it fails as it would if another program had the file open.
func patiently(do func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(rand.N(10 * time.Millisecond)) {
		err := do()
		busy := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !busy || time.Now().After(deadline) {
			return err
		}
	}
}

// FlushDir does what it can: shares cannot flush a folder, and it takes the right to add files to it.
func FlushDir(path string) error {
	dir, err := os.OpenFile(path, os.O_WRONLY|windows.O_FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	for _, refusal := range []error{fs.ErrPermission, errors.ErrUnsupported, windows.ERROR_INVALID_FUNCTION, windows.ERROR_SHARING_VIOLATION} {
		if errors.Is(err, refusal) {
			return nil
		}
	}
	return err
}
