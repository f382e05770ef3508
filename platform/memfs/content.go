package memfs

import (
	"io/fs"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

func (f *Fs) now() int64 { return f.round(f.opts.Now().UnixNano()) }

func (f *Fs) round(t int64) int64 {
	step := max(int64(f.opts.Granularity), 1)
	return t - (t%step+step)%step
}

// stamp moves a node's change time. A simulated clock often stands still, so
// without a granularity each stamp is at least a nanosecond after the last.
func (f *Fs) stamp(n *node, now int64) {
	if f.opts.Granularity == 0 {
		now = max(now, f.lastStamp+1)
	}
	n.changeTime, f.lastStamp = now, now
}

func (f *Fs) setAttributes(n *node, perm fs.FileMode, modTime int64) {
	n.perm, n.modTime = perm.Perm(), f.round(modTime)
	f.changed(n, f.now())
}

// write sets a file's size, and then puts data at off within it.
func (f *Fs) write(n *node, size int64, data []byte, off int64) error {
	old := int64(len(n.data))
	if !n.volume.fits(size - old) {
		return core.ErrNoSpace
	}
	n.volume.used += size - old
	if n.data = n.data[:min(size, old)]; !n.ownsData {
		n.data, n.ownsData = slices.Clone(n.data), true
	}
	n.data = append(n.data, make([]byte, max(size-old, 0))...)
	copy(n.data[off:], data)
	n.modTime = f.now()
	f.changed(n, n.modTime)
	return nil
}

func (f *Fs) changed(n *node, now int64) {
	n.dirty = true
	f.stamp(n, now)
	f.hint(n, core.HintChanged)
}
