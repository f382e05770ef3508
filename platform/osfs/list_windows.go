package osfs

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

// List opens no file, so it wakes no virus scanner and fetches no placeholder.
func (f *Fs) List(path core.Path) (entries []core.Entry, err error) {
	err = f.at(path, func(parent windows.Handle, name string) error {
		dir, err := f.openPlain(parent, name, core.TypeDir, toList)
		if err != nil {
			return err
		}
		defer dir.close()
		return f.volume.readFolder(dir.handle, nil, func(name string, listed record) {
			// NTFS is slow to copy a folder's times into the one above.
			if listed.entryType() == core.TypeDir {
				if fresh, err := f.describe(dir.handle, name); err == nil {
					listed = fresh
				}
			}
			entries = append(entries, core.Entry{Name: name, Stat: f.volume.stat(listed)})
		})
	})
	if err != nil {
		return nil, failure("list", path, err)
	}
	slices.SortFunc(entries, func(a, b core.Entry) int { return strings.Compare(a.Name, b.Name) })
	// A name that is replaced during the listing can come twice.
	return slices.CompactFunc(entries, func(a, b core.Entry) bool { return a.Name == b.Name }), nil
}

// storedName returns how the entry that answers to name is spelt, or "" if none does.
func (f *Fs) storedName(dir windows.Handle, name string) (stored string, err error) {
	pattern, err := windows.NewNTUnicodeString(name)
	if err != nil {
		return "", err
	}
	listing, err := opening{access: toList}.in(dir, "")
	if err != nil {
		return "", err
	}
	defer windows.CloseHandle(listing) //nolint:errcheck // it was only read
	err = f.volume.readFolder(listing, pattern, func(found string, _ record) {
		if stored != name {
			stored = found
		}
	})
	return stored, err
}

// listingFormat says where things are in each record of a listing.
type listingFormat struct {
	class                 uintptr
	tag, id, idSize, name int
}

var (
	narrowListing = listingFormat{class: 37, tag: 64, id: 96, idSize: 8, name: 104} // FILE_ID_BOTH_DIR_INFORMATION
	wideListing   = listingFormat{class: 60, tag: 68, id: 72, idSize: 16, name: 88} // FILE_ID_EXTD_DIR_INFORMATION
)

// listingBuffer is as big as every share allows.
type listingBuffer [64 << 10]byte

var (
	listingBuffers       = sync.Pool{New: func() any { return new(listingBuffer) }}
	ntQueryDirectoryFile = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtQueryDirectoryFile")
)

// readFolder visits the entries of a newly opened folder: all, or those that match a pattern.
func (v volume) readFolder(dir windows.Handle, pattern *windows.NTUnicodeString, visit func(name string, r record)) error {
	format := narrowListing
	if v.wideIDs() {
		format = wideListing
	}
	buffer := listingBuffers.Get().(*listingBuffer)
	defer listingBuffers.Put(buffer)
	for {
		var result windows.IO_STATUS_BLOCK
		code, _, _ := ntQueryDirectoryFile.Call(uintptr(dir), 0, 0, 0, uintptr(unsafe.Pointer(&result)),
			uintptr(unsafe.Pointer(buffer)), uintptr(len(buffer)), format.class, 0, uintptr(unsafe.Pointer(pattern)), 0)
		switch status := windows.NTStatus(code); {
		case status == windows.STATUS_NO_MORE_FILES, status == windows.STATUS_NO_SUCH_FILE:
			return nil
		case status != windows.STATUS_SUCCESS:
			return status
		case result.Information == 0:
			return errors.New("the disk broke off the listing")
		}
		for name, r := range format.records(buffer[:]) {
			if name != "." && name != ".." {
				visit(name, r)
			}
		}
	}
}

func (l listingFormat) records(data []byte) iter.Seq2[string, record] {
	order := binary.LittleEndian
	return func(yield func(string, record) bool) {
		for {
			r := record{size: int64(order.Uint64(data[40:])), tag: order.Uint32(data[l.tag:])}
			r.written, r.changed = fileTime(order.Uint64(data[24:])), fileTime(order.Uint64(data[32:]))
			r.attributes = order.Uint32(data[56:])
			if r.id = core.FileID(order.Uint64(data[l.id:])); l.idSize > 8 {
				r.id = foldID(data[l.id:])
			}
			name := make([]uint16, order.Uint32(data[60:])/2)
			for i := range name {
				name[i] = order.Uint16(data[l.name+2*i:])
			}
			next := order.Uint32(data)
			if !yield(windows.UTF16ToString(name), r) || next == 0 {
				return
			}
			data = data[next:]
		}
	}
}
