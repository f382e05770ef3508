//go:build linux || darwin

package osfs

import (
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

// concurrentSyncs lets the disk's journal commit many fsyncs as one.
const concurrentSyncs = 32

// flusher is one call of Flush.
type flusher struct {
	*Fs

	mu      sync.Mutex
	volumes map[uint64]func() error // by device: waits for its one flush
}

func (f *Fs) newFlusher() *flusher { return &flusher{Fs: f, volumes: map[uint64]func() error{}} }

// flushFunc flushes an open file or folder.
type flushFunc func(fd int, stat inode) error

func (r *flusher) each(paths []core.Path, flush flushFunc) error {
	var group errgroup.Group
	workers := min(len(paths), concurrentSyncs)
	for first := range workers {
		group.Go(func() error {
			for i := first; i < len(paths); i += workers {
				if err := r.flushPath(paths[i], flush); err != nil {
					return failure("flush", paths[i], err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *flusher) flushPath(path core.Path, flush flushFunc) error {
	err := r.atOpened(path, flush)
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

func (r *flusher) fsync(fd int, stat inode) error {
	err := retry(func() error { return unix.Fsync(fd) })
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) { // some shares cannot fsync a folder
		return r.flushVolume(fd, stat)
	}
	return err
}

// flushVolume flushes the whole volume that holds fd, once for each Flush.
func (r *flusher) flushVolume(fd int, stat inode) error {
	r.mu.Lock()
	flush, started := r.volumes[stat.device]
	if !started {
		flush = sync.OnceValue(func() error { return syncVolume(fd) })
		r.volumes[stat.device] = flush
	}
	r.mu.Unlock()
	return flush()
}

// atOpened calls do with the file or folder at path, or fails with errUnreachable.
func (f *Fs) atOpened(path core.Path, do flushFunc) error {
	reached := false
	err := f.atEntry(path, func(entry pin, stat inode) error {
		if stat.Type != core.TypeFile && stat.Type != core.TypeDir {
			return errUnreachable
		}
		fd, stat, err := f.openPinned(entry, unix.O_RDONLY)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		reached = true
		return do(fd, stat)
	})
	for _, obstacle := range []error{fs.ErrNotExist, fs.ErrPermission, unix.ENOTDIR, core.ErrNotFile, unix.EWOULDBLOCK} {
		if !reached && errors.Is(err, obstacle) {
			return errUnreachable
		}
	}
	return err
}
