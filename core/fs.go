package core

import (
	"errors"
	"io"
	"io/fs"
)

// Fs is one synced folder on a disk. It is safe for concurrent use.
//
// It never follows a link and never leaves the folder: a path that runs through
// a link or a file is ErrNotDir, and one with an empty, "." or ".." name is
// fs.ErrInvalid. Other errors match fs.ErrNotExist, fs.ErrExist, fs.ErrPermission,
// ErrNoSpace, errors.ErrUnsupported or the ones below, where one applies.
// Nothing is durable before Flush. Where the disk takes the composed and the
// decomposed form of a name for one, every name is reported composed (NFC).
type Fs interface {
	Traits() FsTraits
	// Stat describes whatever is at path, a link included.
	Stat(path Path) (Stat, error)
	// List describes a folder's entries, sorted by name. One that vanishes
	// meanwhile is left out; any other failure fails the whole listing.
	List(dir Path) ([]Entry, error)
	// Open opens a plain file for reading. It shares it with other programs as fully as the system allows.
	Open(path Path) (File, error)
	// OpenDraft opens a plain file for reading and writing, keeping its bytes.
	// It makes the file, with the user's default permissions, if there is none.
	// It never writes through to a hard link that a cut Rename left.
	OpenDraft(path Path) (Draft, error)
	// SetAttributes sets a plain file's permissions and modification time.
	SetAttributes(path Path, perm fs.FileMode, modTime int64) error
	// Mkdir makes one folder, with the user's default permissions.
	Mkdir(path Path) error
	// Rename moves an entry. It never replaces one: a taken name is fs.ErrExist.
	// Changing only the case of a name works where case folds too. On a disk that
	// has no such rename, a name taken in the same instant may escape the check.
	Rename(from, to Path) error
	// Exchange swaps two entries in one step, or is errors.ErrUnsupported.
	Exchange(a, b Path) error
	// Remove removes an entry that is not a folder. A folder is ErrNotFile.
	Remove(path Path) error
	// RemoveDir removes an empty folder, or fails with ErrNotEmpty.
	RemoveDir(path Path) error
	// Room returns how many more bytes fit on the volume that holds path. A disk
	// that does not say is errors.ErrUnsupported.
	Room(path Path) (int64, error)
	// Flush makes durable the bytes and attributes of each file named, and the
	// entries of each folder named. If a path leads to neither, what was there
	// may have moved, so everything on its volume is flushed.
	Flush(paths []Path) error
}

// The ways in which an [Fs] refuses, beside those of package fs.
var (
	ErrNotDir      = errors.New("not a plain folder")
	ErrNotFile     = errors.New("not a plain file")
	ErrNotEmpty    = errors.New("the folder is not empty")
	ErrInUse       = errors.New("in use by another program")
	ErrOtherVolume = errors.New("on another volume")
)

// FsTraits are the facts about a disk that change how it is synced.
type FsTraits struct {
	// FoldsCase is set if names that differ only by case are one entry.
	FoldsCase bool
	// TrustedTimes is set if file times are fine-grained and from this machine's clock.
	TrustedTimes bool
	// SeesWriters is set if [File.HasWriter] can tell.
	SeesWriters bool
	// UniqueIDs is set if a new file does not get the [FileID] of one deleted a moment before.
	UniqueIDs bool
	// ProtectsReadOnly is set if marking a file read-only also means "do not replace or delete it".
	ProtectsReadOnly bool
}

// EntryType is what a directory entry is.
type EntryType uint8

// The types of entry. The numbers are stored.
const (
	TypeFile    EntryType = 1
	TypeDir     EntryType = 2
	TypeLink    EntryType = 3
	TypeSpecial EntryType = 4 // a pipe, socket or device
)

// FileID stays with a file or folder across writes and renames. Hard links share
// one, and a new file may get that of a deleted one. See also [LacksLastingID].
type FileID uint64

// Stat describes an entry. Times are nanoseconds since 1970.
type Stat struct {
	ID         FileID
	Size       int64 // zero unless it is a file
	ModTime    int64
	ChangeTime int64 // moves, by the disk's steps, on any write, and may on a rename; programs cannot set it
	Perm       fs.FileMode
	Type       EntryType
	Mount      bool // a folder on which another volume is mounted
	Lacks      Lacks
}

// Lacks is what an entry's volume cannot keep.
type Lacks uint8

// The flags. The numbers are stored.
const (
	// LacksExec means that there is no exec bit, and none shows in a file's Perm.
	LacksExec Lacks = 1 << iota
	// LacksLastingID means that the ID may change with a rename or a remount, and then be another entry's.
	LacksLastingID
)

// Exec reports whether the owner may run the file.
func (s Stat) Exec() bool { return s.Perm&0o100 != 0 }

// Entry is one name in a folder.
type Entry struct {
	Name string
	Stat
}

// File is a file open for reading. It stays the same file if its name moves.
type File interface {
	io.ReaderAt
	io.Closer
	Stat() (Stat, error)
	// HasWriter reports whether some program is known to have it open for writing.
	// An open Draft counts.
	HasWriter() bool
}

// Draft is a file that the agent is assembling. Writes to different ranges may run at once.
// An error from Close means that some of them may not have reached the disk.
type Draft interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Truncate(size int64) error
}
