package osfs

import (
	"encoding/binary"
	"math"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

func (f *Fs) Stat(path core.Path) (stat core.Stat, err error) {
	err = f.atEntry(path, toDescribe, func(e entry) error {
		stat = f.volume.stat(e.record)
		return nil
	})
	return stat, failure("stat", path, err)
}

func (f *Fs) describe(dir windows.Handle, name string) (record, error) {
	opened, err := f.openEntry(dir, name, opening{access: toDescribe})
	if err == nil {
		opened.close()
	}
	return opened.record, err
}

// record is what Windows says of an entry, in a listing or through a handle.
type record struct {
	basicInfo
	size   int64
	id     core.FileID
	tag    uint32 // means nothing unless it is a reparse point
	serial uint32 // of its volume; not in a listing
}

// basicInfo is FILE_BASIC_INFO. In a change, a field that is zero is left as it is.
type basicInfo struct {
	_, _             fileTime // made, and last read
	written, changed fileTime
	attributes       uint32
	_                uint32
}

func (v volume) describe(handle windows.Handle) (r record, err error) {
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return r, err
	}
	r.size = int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow)
	r.id = core.FileID(info.FileIndexHigh)<<32 | core.FileID(info.FileIndexLow)
	r.serial = info.VolumeSerialNumber
	if err := getInformation(handle, windows.FileBasicInfo, &r.basicInfo); err != nil {
		return r, err
	}
	if r.isReparsePoint() {
		var tagged struct{ attributes, tag uint32 }
		if err := getInformation(handle, windows.FileAttributeTagInfo, &tagged); err != nil {
			return r, err
		}
		r.tag = tagged.tag
	}
	if v.wideIDs() {
		var wide struct {
			serial uint64
			id     [16]byte
		}
		err = getInformation(handle, windows.FileIdInfo, &wide)
		r.id = foldID(wide.id[:])
	}
	return r, err
}

// foldID makes 64 bits of ReFS's 128, which are two small counters. IDs are
// stored, so the formula must not change.
func foldID(id []byte) core.FileID {
	const goldenRatio = 0x9e3779b97f4a7c15
	return core.FileID(binary.LittleEndian.Uint64(id) ^ binary.LittleEndian.Uint64(id[8:])*goldenRatio)
}

func (v volume) stat(r record) core.Stat {
	stat := core.Stat{
		ID: r.id, Type: r.entryType(), Perm: 0o666, Lacks: v.lacks(),
		ModTime: r.written.nanoseconds(), ChangeTime: r.changed.nanoseconds(),
	}
	if r.changed == 0 { // FAT has none
		stat.ChangeTime = stat.ModTime
	}
	switch stat.Type {
	case core.TypeDir:
		stat.Perm = 0o777 // "read-only" on a folder only means that it has an icon of its own
	case core.TypeFile:
		if stat.Size = r.size; r.readOnly() {
			stat.Perm = 0o444
		}
	}
	return stat
}

func (r record) readOnly() bool { return r.attributes&windows.FILE_ATTRIBUTE_READONLY != 0 }

func (r record) isReparsePoint() bool { return r.attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 }

// Reparse tags that package windows has no names for.
const (
	nameSurrogate  = 0x20000000 // a bit, set in those that stand for another entry
	tagUntold      = 0
	tagDFS         = 0x8000000a
	tagNFS         = 0x80000014
	tagAppAlias    = 0x8000001b
	tagSocket      = 0x80000023
	tagPipe        = 0x80000024
	tagCharDevice  = 0x80000025
	tagBlockDevice = 0x80000026
)

// entryType takes symbolic links, junctions and mounted volumes for links. Most
// other reparse points only say where a plain entry's content is kept.
func (r record) entryType() core.EntryType {
	if r.isReparsePoint() {
		switch r.tag {
		case tagUntold, tagDFS, tagAppAlias:
			return core.TypeLink
		case tagNFS, tagSocket, tagPipe, tagCharDevice, tagBlockDevice:
			return core.TypeSpecial
		}
		if r.tag&nameSurrogate != 0 {
			return core.TypeLink
		}
	}
	if r.attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		return core.TypeDir
	}
	return core.TypeFile
}

// fileTime counts steps of 100 ns since 1601.
type fileTime int64

const unixEpoch fileTime = 116_444_736_000_000_000

func fileTimeOf(nanoseconds int64) fileTime { return unixEpoch + fileTime(nanoseconds/100) }

// nanoseconds saturates for times that are centuries away, where it would overflow.
func (t fileTime) nanoseconds() int64 {
	const limit = math.MaxInt64 / 100
	return int64(min(max(t, unixEpoch-limit), unixEpoch+limit)-unixEpoch) * 100
}
