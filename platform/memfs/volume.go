package memfs

import (
	"io/fs"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// defaultCapacity stops a stray offset from taking all the memory there is.
const defaultCapacity = 4 << 30

// Volume is a disk of an [Fs]. It keeps its files while it is not mounted.
type Volume struct {
	fs         *Fs
	root       *node
	mountPoint *node

	capacity, used int64

	nextID  core.FileID
	freeIDs []core.FileID // only with Options.ReuseIDs

	journal   []operation // undoes what is not durable, oldest first
	committed int         // how many operations came before those
}

// NewVolume returns an empty volume, for [User.Mount].
func (f *Fs) NewVolume() *Volume {
	f.mu.Lock()
	defer f.unlock()
	v := &Volume{fs: f, capacity: defaultCapacity, nextID: core.FileID(len(f.volumes))<<32 + 1}
	v.root = f.newNode(v, core.TypeDir)
	f.volumes = append(f.volumes, v)
	return v
}

// SetCapacity limits the total size of the files on the volume that holds the root.
func (f *Fs) SetCapacity(bytes int64) {
	f.mu.Lock()
	defer f.unlock()
	f.volumes[0].capacity = bytes
}

// SetCapacity limits the total size of the volume's files. It starts at 4 GiB.
func (v *Volume) SetCapacity(bytes int64) {
	v.fs.mu.Lock()
	defer v.fs.unlock()
	v.capacity = bytes
}

func (f *Fs) Room(path core.Path) (room int64, err error) {
	err = f.with("measure the room at", path, func(n *node) error {
		room = n.visible().volume.room()
		return nil
	})
	return room, err
}

func (v *Volume) room() int64            { return max(v.capacity-v.used, 0) }
func (v *Volume) fits(growth int64) bool { return growth <= v.room() }

func (f *Fs) newNode(v *Volume, typ core.EntryType) *node {
	now := f.now()
	n := &node{typ: typ, volume: v, state: state{perm: 0o755, modTime: now, changeTime: now}}
	if typ == core.TypeFile {
		n.perm = 0o644
	}
	n.flushed = n.state
	if last := len(v.freeIDs) - 1; last >= 0 {
		n.id, v.freeIDs = v.freeIDs[last], v.freeIDs[:last]
	} else {
		n.id = v.newID()
	}
	return n
}

func (f *Fs) isOpen(n *node) bool {
	return slices.ContainsFunc(f.handles, func(h *handle) bool { return h.node == n })
}

// releaseIfUnused frees the space and ID of a node that has no name and is not
// open. It keeps its bytes, since a crash may bring it back.
func (f *Fs) releaseIfUnused(n *node) {
	if n.parent != nil || f.isOpen(n) {
		return
	}
	n.volume.used -= int64(len(n.data))
	if f.opts.ReuseIDs {
		n.volume.freeIDs = append(n.volume.freeIDs, n.id)
	}
}

// Remount deals the IDs of the root's volume out again, as a disk without lasting ones does.
func (u User) Remount() {
	u.fs.mu.Lock()
	defer u.fs.unlock()
	v := u.fs.volumes[0]
	v.flush()
	v.nextID, v.freeIDs = v.root.id, nil
	v.root.each(func(n *node) { n.id = v.newID() })
}

func (v *Volume) newID() core.FileID {
	v.nextID++
	return v.nextID - 1
}

// Mount covers a folder below the root with a volume of the same Fs.
func (u User) Mount(path core.Path, v *Volume) error {
	return u.fs.with("mount", path, func(dir *node) error {
		switch {
		case dir.typ != core.TypeDir:
			return core.ErrNotDir
		case path == "" || v.fs != u.fs:
			return fs.ErrInvalid
		case dir.mounted != nil || v.mountPoint != nil:
			return core.ErrInUse
		}
		dir.volume.commitAll() // a crash must not undo the mount point
		dir.mounted, v.mountPoint = v, dir
		u.fs.hint(dir, core.HintAppeared)
		return nil
	})
}

// Unmount flushes the volume that is mounted at path, and uncovers the folder.
// Files that are open on it stay usable.
func (u User) Unmount(path core.Path) error {
	return u.fs.with("unmount", path, func(dir *node) error {
		if dir.mounted == nil {
			return fs.ErrInvalid
		}
		dir.mounted.flush()
		dir.mounted.mountPoint, dir.mounted = nil, nil
		u.fs.hint(dir, core.HintAppeared)
		return nil
	})
}
