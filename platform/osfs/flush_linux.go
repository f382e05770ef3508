package osfs

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

// manyPaths is where one syncfs takes over from an fsync for each path.
// On a quiet disk it wins from about four, but it also waits for all that
// other programs have written, which a single save should never do.
const manyPaths = 32

func (f *Fs) Flush(paths []core.Path) error { return f.flush(paths, len(paths) >= manyPaths) }

func (f *Fs) flush(paths []core.Path, wholesale bool) error {
	run := f.newFlusher()
	if !wholesale {
		return run.each(paths, run.fsync)
	}
	// syncfs may stop short of a server or a FUSE program.
	if !f.kind.Indirect && f.allOnRootVolume(paths) && control(f.conn, f.volumeFlush.run) == nil {
		return nil
	}
	return run.each(paths, run.flushWholesale)
}

// allOnRootVolume looks at each folder once.
func (f *Fs) allOnRootVolume(paths []core.Path) bool {
	byFolder := map[core.Path][]core.Path{}
	for _, path := range paths {
		folder, _ := path.Split()
		byFolder[folder] = append(byFolder[folder], path)
	}
	for _, within := range byFolder {
		err := f.at(within[0], func(dir int, _ string) error {
			for _, path := range within {
				_, name := path.Split()
				if stat, err := f.statAt(dir, name); err != nil || stat.device != f.device || !valid(path) {
					return core.ErrOtherVolume
				}
			}
			return nil
		})
		if err != nil {
			return false
		}
	}
	return true
}

// volumeFlush flushes the root's volume, for as long as that shows that no write to it has failed.
type volumeFlush struct {
	mu    sync.Mutex
	begun atomic.Int64 // how many flushes
	// err is kept because the kernel tells of a failed write once, and not of whose it was.
	err error
}

func (v *volumeFlush) run(root int) error {
	if !syncfsTellsFailures() {
		return errors.ErrUnsupported
	}
	before := v.begun.Load()
	v.mu.Lock()
	defer v.mu.Unlock()
	// One that began while this waited has done the job.
	if v.err == nil && v.begun.CompareAndSwap(before, before+1) {
		v.err = syncVolume(root)
	}
	return v.err
}

var syncfsTellsFailures = sync.OnceValue(func() bool {
	var system unix.Utsname
	var major, minor int
	if unix.Uname(&system) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	}
	return major > 5 || major == 5 && minor >= 8
})

func (r *flusher) flushWholesale(fd int, stat inode) error {
	if kind, _ := r.kindOf(fd, stat.device); kind.Indirect {
		return r.fsync(fd, stat)
	}
	if err := r.flushVolume(fd, stat); err != nil || stat.Type == core.TypeDir {
		return err
	}
	// This only collects the file's own failed writes, so a sandbox that lacks it does no harm.
	err := retry(func() error { return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE) })
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EPERM) {
		return nil
	}
	return err
}

func syncVolume(fd int) error { return retry(func() error { return unix.Syncfs(fd) }) }
