package transfer

import (
	"cmp"
	"errors"
	"io/fs"
	"sync"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// Target is a file to assemble.
type Target struct {
	Draft    core.Path // where to build it; what is there already may be a part of it
	Manifest manifest.Manifest
	ModTime  int64
	Exec     bool
	// Perm is that of the file that it will replace, or zero for the user's default.
	Perm fs.FileMode
	// Early, if set, was begun at Draft. It has nothing under way, and is used up.
	Early *Early
}

// Assembled is what became of a [Target].
type Assembled struct {
	Stat core.Stat
	Err  error // about this file alone
}

var errIncomplete = errors.New("the download did not finish")

// draft is a target under way. It is open only from its first chunk to its last.
type draft struct {
	Target
	disk     core.Fs
	leftover int64 // how many bytes an earlier try left
	longest  int64 // that the file can be before the target's chunks are in it
	// early is what has been written from previews, by offset.
	early map[int64]core.BlobID

	// left is the file as our last write left it. If another program has been at it since,
	// as when the folder is put back from a copy, it is doubted and read again at the end.
	left    core.Stat
	doubted bool
	writing sync.Mutex // guards those two until the last chunk is placed

	mu   sync.Mutex
	file core.Draft
	due  int // chunks
	stat core.Stat
	err  error
}

func draftFor(disk core.Fs, target Target) (d *draft) {
	if early := target.Early; early != nil && early.draft != nil && early.Err() == nil {
		d = early.draft
		d.early = early.written
	} else if d = findDraft(disk, target.Draft); early != nil {
		early.Close()
	}
	d.Target, d.due = target, len(target.Manifest)
	if d.due == 0 && d.handle() != nil {
		d.err = d.finish()
	}
	return d
}

// findDraft takes up whatever an earlier try left at path.
func findDraft(disk core.Fs, path core.Path) *draft {
	d := &draft{Target: Target{Draft: path}, disk: disk}
	if stat, err := disk.Stat(path); err == nil {
		d.leftover, d.longest, d.left = stat.Size, stat.Size, stat
		// It may have been finished as a read-only file.
		d.err = disk.SetAttributes(path, stat.Perm|0o600, stat.ModTime)
	}
	return d
}

// handle returns the open file, or nil once the draft has failed.
func (d *draft) handle() core.Draft {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.file == nil && d.err == nil {
		d.file, d.err = d.disk.OpenDraft(d.Draft)
	}
	if d.err != nil {
		return nil
	}
	return d.file
}

// settled reports whether a chunk need not be written: it is there, or the draft has failed.
func (d *draft) settled(id core.BlobID, offset int64, scratch []byte) bool {
	if early, written := d.early[offset]; !written || early != id {
		if offset+int64(len(scratch)) > d.leftover {
			return d.failure() != nil
		}
		file := d.handle()
		if file == nil {
			return true
		}
		if n, _ := file.ReadAt(scratch, offset); n < len(scratch) || core.HashBlob(scratch) != id {
			return false
		}
	}
	d.placed(1, nil)
	return true
}

func (d *draft) failure() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.err
}

// write puts in so many chunks that lie end to end.
func (d *draft) write(data []byte, offset int64, chunks int) {
	file := d.handle()
	if file == nil {
		return
	}
	d.writing.Lock()
	d.checkUntouched()
	_, err := file.WriteAt(data, offset)
	if err == nil && len(d.Manifest) != 1 {
		d.left, err = d.disk.Stat(d.Draft)
	} else {
		d.left = core.Stat{} // it is finished at once
	}
	d.writing.Unlock()
	d.placed(chunks, err)
}

func (d *draft) checkUntouched() {
	if d.left != (core.Stat{}) {
		now, _ := d.disk.Stat(d.Draft)
		d.doubted = d.doubted || now.ID != d.left.ID || now.Size != d.left.Size || now.ModTime != d.left.ModTime
	}
}

func (d *draft) placed(chunks int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err = cmp.Or(d.err, err)
	if d.due -= chunks; d.due == 0 && d.err == nil {
		d.err = d.finish()
	}
}

func (d *draft) finish() error {
	d.checkUntouched()
	var err error
	if size := d.Manifest.Size(); d.longest > size {
		err = d.file.Truncate(size)
	}
	err, d.file = errors.Join(err, d.file.Close()), nil
	if err != nil {
		return err
	}
	made, err := d.disk.Stat(d.Draft)
	if err != nil {
		return err
	}
	if made.Size != d.Manifest.Size() || d.doubted && !Holds(d.disk, d.Draft, d.Manifest) {
		return ErrChanged
	}
	if err := d.disk.SetAttributes(d.Draft, withExec(cmp.Or(d.Perm, made.Perm), d.Exec), d.ModTime); err != nil {
		return err
	}
	d.stat, err = d.disk.Stat(d.Draft)
	return err
}

// withExec lets whoever may read a file run it, or nobody. A file whose owner's
// bit is already right keeps the other bits as they are.
func withExec(perm fs.FileMode, exec bool) fs.FileMode {
	switch {
	case exec == (perm&0o100 != 0):
		return perm
	case exec:
		return perm | 0o100 | perm&0o044>>2
	}
	return perm &^ 0o111
}

// result closes a draft that was cut short. No batch may be running.
func (d *draft) result() Assembled {
	if d.file != nil {
		d.err, d.file = cmp.Or(d.err, d.file.Close()), nil
	}
	if d.due > 0 {
		d.err = cmp.Or(d.err, errIncomplete)
	}
	return Assembled{Stat: d.stat, Err: d.err}
}
