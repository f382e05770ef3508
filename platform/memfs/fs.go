package memfs

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// Options say what kind of disk to imitate. The zero value is a local Linux disk.
type Options struct {
	// Now is the clock. The default is time.Now.
	Now func() time.Time
	// Granularity is the step of file times. Within one step, a write that keeps
	// the size does not show in a Stat. At zero, every change moves ChangeTime.
	Granularity time.Duration
	// FoldCase makes names that names.Fold equates one entry, and keeps their case.
	FoldCase bool
	// ReuseIDs gives a new entry the ID that was freed last.
	ReuseIDs bool
	// BlockInUse refuses to move, replace or remove a file that the user has
	// open, or to move a folder above one, as Windows does.
	BlockInUse bool
	// HideWriters makes HasWriter always say no, as on a network share.
	HideWriters bool
	// NoChangeTime makes the change time a copy of the modification time.
	NoChangeTime bool
	// NoExchange makes Exchange unsupported.
	NoExchange bool
	// Lacks is in every Stat. Without lasting IDs, a file that the agent renames gets a new one.
	Lacks core.Lacks
	// ProtectReadOnly is only reported as a trait.
	ProtectReadOnly bool
	// OnHint, if set, is called with each hint that a watcher would give, by the
	// goroutine that made the change and before its call returns. It may use the Fs.
	OnHint func(core.Hint)
}

// Fs is a synced folder in memory.
type Fs struct {
	opts Options

	mu        sync.Mutex
	lastStamp int64
	volumes   []*Volume // the first holds the root
	handles   []*handle
	watchers  []*watcher
	unsent    []core.Hint // for OnHint, once mu is released
}

var _ core.Fs = (*Fs)(nil)

// New returns an empty folder.
func New(opts Options) *Fs {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	f := &Fs{opts: opts}
	f.NewVolume()
	return f
}

// do runs an operation under the lock, and names path in its error.
func (f *Fs) do(op string, path core.Path, operation func() error) error {
	f.mu.Lock()
	defer f.unlock()
	if err := operation(); err != nil {
		return &fs.PathError{Op: op, Path: string(path), Err: err}
	}
	return nil
}

// unlock releases the lock and then calls OnHint.
func (f *Fs) unlock() {
	hints := f.unsent
	f.unsent = nil
	f.mu.Unlock()
	for _, hint := range hints {
		f.opts.OnHint(hint)
	}
}

// with is do for an operation on an entry that exists.
func (f *Fs) with(op string, path core.Path, operation func(*node) error) error {
	return f.do(op, path, func() error {
		n, err := f.find(path)
		if err != nil {
			return err
		}
		return operation(n)
	})
}

func (f *Fs) Traits() core.FsTraits {
	const kernelTick = 10 * time.Millisecond
	return core.FsTraits{
		FoldsCase:    f.opts.FoldCase,
		TrustedTimes: f.opts.Granularity <= kernelTick,
		SeesWriters:  !f.opts.HideWriters,
		UniqueIDs:    !f.opts.ReuseIDs,

		ProtectsReadOnly: f.opts.ProtectReadOnly,
	}
}

func (f *Fs) Stat(path core.Path) (stat core.Stat, err error) {
	err = f.with("stat", path, func(n *node) error {
		stat = n.stat()
		return nil
	})
	return stat, err
}

func (f *Fs) List(path core.Path) (entries []core.Entry, err error) {
	err = f.with("list", path, func(n *node) error {
		dir := n.visible()
		if err := dir.checkDir(mayRead | mayEnter); err != nil {
			return err
		}
		entries = make([]core.Entry, len(dir.children))
		for i, child := range dir.children {
			entries[i] = core.Entry{Name: child.name, Stat: child.stat()}
		}
		return nil
	})
	if f.opts.FoldCase {
		slices.SortFunc(entries, func(a, b core.Entry) int { return strings.Compare(a.Name, b.Name) })
	}
	return entries, err
}

func (f *Fs) Open(path core.Path) (file core.File, err error) {
	err = f.with("open", path, func(n *node) error {
		if err := n.checkFile(mayRead); err != nil {
			return err
		}
		file = f.open(n, path, byReader)
		return nil
	})
	return file, err
}

func (f *Fs) OpenDraft(path core.Path) (draft core.Draft, err error) {
	err = f.do("open", path, func() error {
		n, err := f.writableFile(path, mayRead|mayWrite, 0)
		if err == nil {
			draft = f.open(n, path, byDraft)
		}
		return err
	})
	return draft, err
}

func (f *Fs) SetAttributes(path core.Path, perm fs.FileMode, modTime int64) error {
	return f.with("set attributes of", path, func(n *node) error {
		if n.typ != core.TypeFile {
			return core.ErrNotFile
		}
		f.setAttributes(n, perm, modTime)
		return nil
	})
}

func (f *Fs) Mkdir(path core.Path) error {
	return f.do("make folder", path, func() error {
		_, err := f.create(path, core.TypeDir)
		return err
	})
}

func (f *Fs) Rename(from, to core.Path) error {
	return f.do("rename", from, func() error {
		if err := f.rename(from, to, keepTarget); err != nil {
			return err
		}
		n, _ := f.find(to)
		if n != nil && n.typ == core.TypeFile && f.opts.Lacks&core.LacksLastingID != 0 && !f.isOpen(n) {
			n.id = n.volume.newID()
		}
		return nil
	})
}

func (f *Fs) Exchange(a, b core.Path) error {
	return f.do("exchange", a, func() error {
		if f.opts.NoExchange {
			return errors.ErrUnsupported
		}
		return f.rename(a, b, swapTarget)
	})
}

func (f *Fs) Remove(path core.Path) error {
	return f.with("remove", path, func(n *node) error {
		if n.typ == core.TypeDir {
			return core.ErrNotFile
		}
		return f.remove(n)
	})
}

func (f *Fs) RemoveDir(path core.Path) error {
	return f.with("remove folder", path, func(n *node) error {
		if n.typ != core.TypeDir {
			return core.ErrNotDir
		}
		return f.remove(n)
	})
}
