package osfs

import (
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
	if wholesale {
		return run.each(paths, run.flushWholesale)
	}
	return run.each(paths, run.fsync)
}

func (r *flusher) flushWholesale(fd int, stat inode) error {
	if kind, _ := r.kindOf(fd, stat.device); kind.Indirect {
		return r.fsync(fd, stat) // syncfs may stop short of the server or the FUSE program
	}
	if err := r.flushVolume(fd, stat); err != nil || stat.Type == core.TypeDir {
		return err
	}
	// Before Linux 5.8 syncfs hides failed writes. This only collects them.
	return syncRange(fd, span{}, unix.SYNC_FILE_RANGE_WAIT_BEFORE)
}

func syncVolume(fd int) error { return retry(func() error { return unix.Syncfs(fd) }) }
