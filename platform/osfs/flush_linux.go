package osfs

import (
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	// manyPaths is where one syncfs takes over from an fsync for each path.
	// On a quiet disk it wins from about four, but it also waits for all that
	// other programs have written, which a single save should never do.
	manyPaths = 32
	// concurrentSyncs lets the disk's journal commit many fsyncs as one.
	concurrentSyncs = 32
)

func (f *Fs) Flush(paths []core.Path) error { return f.flush(paths, len(paths) >= manyPaths) }

func (f *Fs) flush(paths []core.Path, wholesale bool) error {
	run := flusher{Fs: f, wholesale: wholesale, volumes: map[uint64]func() error{}}
	var group errgroup.Group
	workers := min(len(paths), concurrentSyncs)
	for first := range workers {
		group.Go(func() error {
			for i := first; i < len(paths); i += workers {
				if err := run.flushPath(paths[i]); err != nil {
					return failure("flush", paths[i], err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// flusher is one call of Flush.
type flusher struct {
	*Fs
	wholesale bool

	mu      sync.Mutex
	volumes map[uint64]func() error // by device: waits for its one syncfs
}

func (r *flusher) flushPath(path core.Path) error {
	err := r.atOpened(path, r.flushOpened)
	if !errors.Is(err, errUnreachable) {
		return err
	}
	// What was there can only have moved within its volume, which is that of a folder above.
	for path != "" {
		path, _ = path.Split()
		err = r.atOpened(path, r.flushVolume)
		if err != nil && !errors.Is(err, errUnreachable) {
			break
		}
	}
	return err
}

func (r *flusher) flushOpened(fd int, stat inode) error {
	if r.wholesale {
		// Elsewhere, syncfs may stop short of the server or the FUSE program.
		if kind, _ := diskKindOf(fd); kind.inKernel() {
			if err := r.flushVolume(fd, stat); err != nil || stat.Type == core.TypeDir {
				return err
			}
			// Before Linux 5.8 syncfs hides failed writes. This only collects them.
			return syncRange(fd, span{}, unix.SYNC_FILE_RANGE_WAIT_BEFORE)
		}
	}
	err := retry(func() error { return unix.Fsync(fd) })
	if errors.Is(err, unix.EINVAL) { // some shares cannot fsync a folder
		return r.flushVolume(fd, stat)
	}
	return err
}

// flushVolume flushes the whole volume that holds fd, once for each Flush.
func (r *flusher) flushVolume(fd int, stat inode) error {
	r.mu.Lock()
	flush, started := r.volumes[stat.device]
	if !started {
		flush = sync.OnceValue(func() error { return retry(func() error { return unix.Syncfs(fd) }) })
		r.volumes[stat.device] = flush
	}
	r.mu.Unlock()
	return flush()
}

var errUnreachable = errors.New("cannot be opened")

// atOpened calls do with the file or folder at path, or fails with errUnreachable.
func (f *Fs) atOpened(path core.Path, do func(fd int, stat inode) error) error {
	reached := false
	err := f.atEntry(path, func(pinned int, stat inode) error {
		if stat.Type != core.TypeFile && stat.Type != core.TypeDir {
			return errUnreachable
		}
		fd, err := reopen(pinned, unix.O_RDONLY|unix.O_NONBLOCK)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		reached = true
		return do(fd, stat)
	})
	for _, obstacle := range []error{fs.ErrNotExist, fs.ErrPermission, unix.ENOTDIR, unix.EWOULDBLOCK} {
		if !reached && errors.Is(err, obstacle) {
			return errUnreachable
		}
	}
	return err
}
