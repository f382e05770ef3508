//go:build linux || darwin

package osfs

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/internal/nfc"
	"github.com/craft-cloud/craft-cloud/platform/internal/volume"
)

func (f *Fs) Stat(path core.Path) (core.Stat, error) {
	var stat core.Stat
	err := f.at(path, func(dir int, name string) error {
		entry, err := f.statAt(dir, name)
		if err != nil {
			return err
		}
		if entry.Type != core.TypeDir && entry.device == f.device {
			stat = entry.on(f.kind)
			return nil
		}
		in, err := f.folderAt(dir)
		if err == nil {
			stat = f.describe(in, name, entry)
		}
		return err
	})
	return stat, failure("stat", path, err)
}

func (f *Fs) List(path core.Path) ([]core.Entry, error) {
	var entries []core.Entry
	err := f.at(path, func(parent int, name string) error {
		return withNames(parent, name, func(dir int, names []string) (err error) {
			entries, err = f.describeAll(dir, names)
			return err
		})
	})
	if runtime.GOOS == "darwin" {
		entries = nfc.Listing(f, path, entries)
	}
	return entries, failure("list", path, err)
}

// withNames calls do with a folder and the sorted names in it.
func withNames(parent int, name string, do func(dir int, names []string) error) error {
	dir, err := openAt(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	listing := os.NewFile(uintptr(dir), name)
	defer listing.Close()
	names, err := listing.Readdirnames(-1)
	if err != nil {
		return err
	}
	slices.Sort(names)
	// A name that is replaced during the listing can come twice.
	return do(dir, slices.Compact(names))
}

func (f *Fs) describeAll(dir int, names []string) ([]core.Entry, error) {
	in, err := f.folderAt(dir)
	if err != nil {
		return nil, err
	}
	entries := make([]core.Entry, 0, len(names))
	for _, name := range names {
		switch entry, err := f.statAt(dir, name); {
		case err == nil:
			entries = append(entries, core.Entry{Name: name, Stat: f.describe(in, name, entry)})
		case !errors.Is(err, unix.ENOENT):
			return nil, err
		}
	}
	return entries, nil
}

// folder is an open folder and its volume.
type folder struct {
	fd     int
	device uint64
	kind   volume.Kind
}

func (f *Fs) folderAt(fd int) (folder, error) {
	stat, err := f.statAt(fd, "")
	if err != nil {
		return folder{}, err
	}
	kind, err := f.kindOf(fd, stat.device)
	return folder{fd, stat.device, kind}, err
}

// describe adds what an entry's volume means for it. Only a mount point costs a system call.
func (f *Fs) describe(in folder, name string, entry inode) core.Stat {
	// The device tells where the kernel does not say, and of btrfs subvolumes.
	entry.Mount = entry.Type == core.TypeDir && name != "." && (entry.mountRoot || entry.device != in.device)
	if !entry.Mount {
		return entry.on(in.kind)
	}
	// A volume that is closed to us must not fail the listing of the folder above it.
	kind := volume.Unknown
	if top, err := openAt(in.fd, name, passThrough|unix.O_DIRECTORY|unix.O_NOFOLLOW); err == nil {
		defer unix.Close(top)
		kind, _ = f.kindOf(top, entry.device)
	}
	return entry.on(kind)
}

// inode is a [core.Stat] with what is needed to tell volumes apart.
type inode struct {
	core.Stat
	links     uint64
	device    uint64
	mountRoot bool
}

// on returns the entry without what its kind of volume only makes up.
func (i inode) on(kind volume.Kind) core.Stat {
	if i.Lacks = kind.Lacks; i.Lacks&core.LacksExec != 0 && i.Type == core.TypeFile {
		i.Perm &^= 0o111
	}
	return i.Stat
}

// statFunc describes name in dir, or dir itself if name is empty. It follows no link.
type statFunc func(dir int, name string) (inode, error)

func newStat(mode uint32, size int64) core.Stat {
	stat := core.Stat{Perm: fs.FileMode(mode).Perm(), Type: core.TypeSpecial}
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		stat.Type, stat.Size = core.TypeFile, size
	case unix.S_IFDIR:
		stat.Type = core.TypeDir
	case unix.S_IFLNK:
		stat.Type = core.TypeLink
	}
	return stat
}

// nanoseconds saturates for times that are centuries away, where it would overflow.
func nanoseconds(sec, nsec int64) int64 {
	const perSecond = 1_000_000_000
	const limit = math.MaxInt64/perSecond - 1
	return min(max(sec, -limit), limit)*perSecond + nsec
}
