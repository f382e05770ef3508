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

	mu   sync.Mutex
	file core.Draft
	due  int // chunks
	stat core.Stat
	err  error
}

func newDraft(disk core.Fs, target Target) *draft {
	d := &draft{Target: target, disk: disk, due: len(target.Manifest)}
	if stat, err := disk.Stat(d.Draft); err == nil {
		d.leftover = stat.Size
		// It may have been finished as a read-only file.
		d.err = disk.SetAttributes(d.Draft, stat.Perm|0o600, stat.ModTime)
	}
	if d.due == 0 && d.handle() != nil {
		d.err = d.finish()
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
	if offset+int64(len(scratch)) > d.leftover {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.err != nil
	}
	file := d.handle()
	if file == nil {
		return true
	}
	if n, _ := file.ReadAt(scratch, offset); n < len(scratch) || core.HashBlob(scratch) != id {
		return false
	}
	d.placed(nil)
	return true
}

func (d *draft) write(data []byte, offset int64) {
	if file := d.handle(); file != nil {
		_, err := file.WriteAt(data, offset)
		d.placed(err)
	}
}

func (d *draft) placed(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err = cmp.Or(d.err, err)
	if d.due--; d.due == 0 && d.err == nil {
		d.err = d.finish()
	}
}

func (d *draft) finish() error {
	var err error
	if size := d.Manifest.Size(); d.leftover > size {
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
		d.err = cmp.Or(d.err, d.file.Close())
	}
	if d.due > 0 {
		d.err = cmp.Or(d.err, errIncomplete)
	}
	return Assembled{Stat: d.stat, Err: d.err}
}
