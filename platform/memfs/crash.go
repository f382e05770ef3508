package memfs

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

func (f *Fs) Flush(paths []core.Path) error {
	for _, path := range paths {
		if err := f.do("flush", path, func() error { return f.flush(path) }); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fs) flush(path core.Path) error {
	switch n, err := f.find(path); {
	case errors.Is(err, fs.ErrInvalid):
		return err
	case err != nil || n.typ == core.TypeLink:
		f.flushAll()
	case n.typ == core.TypeDir:
		n.visible().volume.commit(n.visible().lastOp)
	default:
		n.flush()
	}
	return nil
}

// Sync makes everything durable.
func (f *Fs) Sync() {
	f.mu.Lock()
	defer f.unlock()
	f.flushAll()
}

func (f *Fs) flushAll() {
	for _, v := range f.volumes {
		v.flush()
	}
}

func (v *Volume) flush() {
	v.commitAll()
	v.root.each((*node).flush)
}

func (n *node) flush() {
	n.flushed, n.dirty, n.ownsData, n.drafted = n.state, false, false, false
}

// commit makes the volume's first count operations durable.
func (v *Volume) commit(count int) {
	if fresh := count - v.committed; fresh > 0 {
		clear(v.journal[:fresh])
		v.journal, v.committed = v.journal[fresh:], count
	}
}

func (v *Volume) commitAll() { v.commit(v.committed + len(v.journal)) }

// ErrCrashed is why a watcher stopped in a crash.
var ErrCrashed = errors.New("the machine crashed")

// Crash cuts the power and restores it, as the package comment describes.
// Open files are closed and watchers stop. OnHint gets a core.HintLost.
func (f *Fs) Crash(rng *rand.Rand) {
	f.mu.Lock()
	defer f.unlock()
	for _, h := range f.handles {
		h.closed = true
	}
	for _, w := range f.watchers {
		w.stop(ErrCrashed)
	}
	f.handles, f.watchers = nil, nil
	for _, v := range f.volumes {
		v.crash(rng)
	}
	f.send(core.Hint{Kind: core.HintLost})
}

func (v *Volume) crash(rng *rand.Rand) {
	for _, undo := range slices.Backward(v.journal[rng.IntN(len(v.journal)+1):]) {
		undo.perform()
	}
	v.commitAll()

	v.used = 0
	inUse := map[core.FileID]bool{}
	v.root.each(func(n *node) {
		if n.typ == core.TypeFile && n.dirty {
			n.crash(rng)
		}
		n.flush()
		v.used += int64(len(n.data))
		inUse[n.id] = true
	})
	if v.fs.opts.ReuseIDs {
		v.freeIDs = nil
		for id := v.nextID - 1; id > v.root.id; id-- {
			if !inUse[id] {
				v.freeIDs = append(v.freeIDs, id)
			}
		}
	}
}

func (n *node) crash(rng *rand.Rand) {
	switch rng.IntN(4) {
	case 0:
		n.state = n.flushed
	case 1:
		n.data = n.flushed.data
	case 2:
		if n.drafted {
			from := rng.IntN(len(n.data) + 1)
			lost := n.data[from : from+rng.IntN(len(n.data)-from+1)]
			clear(lost)
			copy(lost, n.flushed.data[min(from, len(n.flushed.data)):])
		}
	}
}
