package osfs

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// segment is the unit in which pages are dropped. The kernel caches in blocks
	// of up to 2 MiB, and keeps any that a range covers only in part.
	segment = 2 << 20
	// lookAhead is further than the kernel reads ahead.
	lookAhead = 32 << 20
	// writeWindow is how much of a draft may be on its way to the disk.
	writeWindow = 16 << 20
)

// politeFile lets a big file pass through the page cache without filling it.
type politeFile struct {
	*file
	guest  *cacheGuest // nil unless the file was big when it was opened
	behind writeBehind
}

func polite(f *file, size int64) *politeFile {
	if size <= bigFile {
		return &politeFile{file: f}
	}
	return &politeFile{file: f, guest: &cacheGuest{conn: f.conn, size: size, wasCold: map[int64]bool{}}}
}

func (f *politeFile) ReadAt(p []byte, off int64) (int, error) {
	if f.guest != nil && off >= 0 {
		read := span{off, int64(len(p))}
		f.guest.willRead(read)
		defer f.guest.didRead(read)
	}
	return f.file.ReadAt(p, off)
}

func (f *politeFile) WriteAt(p []byte, off int64) (int, error) {
	n, err := f.file.WriteAt(p, off)
	if err == nil && n > 0 && off+int64(n) > bigFile {
		err = failure("write", f.path, control(f.conn, func(fd int) error { return f.behind.wrote(fd, span{off, int64(n)}) }))
	}
	return n, err
}

func (f *politeFile) Close() error {
	err := failure("write", f.path, control(f.conn, f.behind.finish))
	if f.guest != nil {
		f.guest.leave()
	}
	return cmp.Or(err, f.file.Close())
}

// span is a range of a file. To the kernel, the zero span is the whole file.
type span struct{ off, size int64 }

func (s span) end() int64 { return s.off + s.size }

// cacheGuest leaves the page cache as it found it: it drops the segments of a
// file that its reads brought in, and keeps those that the user had cached.
type cacheGuest struct {
	conn syscall.RawConn
	size int64

	mu      sync.Mutex
	wasCold map[int64]bool // by segment number, for those looked at so far
}

// willRead notes what is cached, before this read and its read-ahead change that.
func (g *cacheGuest) willRead(read span) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for n := read.off / segment; n*segment < min(read.end()+lookAhead, g.size); n++ {
		if _, seen := g.wasCold[n]; !seen {
			g.wasCold[n] = g.isCold(n)
		}
	}
}

// didRead drops the cold segments whose end the read has reached.
func (g *cacheGuest) didRead(read span) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for n := read.off / segment; n < read.end()/segment; n++ {
		g.dropIfCold(n)
	}
}

// leave drops what was read ahead, in part or out of order.
func (g *cacheGuest) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for n := range g.wasCold {
		g.dropIfCold(n)
	}
}

func (g *cacheGuest) dropIfCold(n int64) {
	if g.wasCold[n] {
		_ = g.conn.Control(func(fd uintptr) { drop(int(fd), span{n * segment, segment}) })
	}
}

// isCold reports whether no page of a segment is cached. Where the kernel will
// not say, as for another user's file, the answer is no.
func (g *cacheGuest) isCold(n int64) bool {
	pages := make([]byte, segment/os.Getpagesize())
	err := control(g.conn, func(fd int) error {
		mapped, err := unix.Mmap(fd, n*segment, segment, unix.PROT_NONE, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		defer unix.Munmap(mapped) //nolint:errcheck // it fails only for a range that is not mapped
		return mincore(mapped, pages)
	})
	return err == nil && !slices.ContainsFunc(pages, func(page byte) bool { return page&1 != 0 })
}

// mincore sets the low bit of one byte in pages for each cached page of mapped.
func mincore(mapped, pages []byte) error {
	_, _, errno := unix.Syscall(unix.SYS_MINCORE,
		uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), uintptr(unsafe.Pointer(&pages[0])))
	if errno != 0 {
		return errno
	}
	return nil
}

// writeBehind sends a big draft to the disk as it is written, and drops it from
// the page cache once it is there. That also leaves little for Flush to wait for.
type writeBehind struct {
	mu      sync.Mutex
	started []span // oldest first
	size    int64  // of all started
	// err is kept because the kernel reports a failed write only once: having
	// been told here, it would not tell Flush.
	err error
}

func (w *writeBehind) wrote(fd int, written span) error {
	err := syncRange(fd, written, unix.SYNC_FILE_RANGE_WRITE)
	for _, old := range w.push(written) {
		if err == nil {
			err = settle(fd, old)
		}
	}
	return w.keep(err)
}

// push adds a span to the window, and returns those that fall out of it.
func (w *writeBehind) push(written span) (old []span) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.started = append(w.started, written)
	for w.size += written.size; w.size > writeWindow && len(w.started) > 1; w.started = w.started[1:] {
		old = append(old, w.started[0])
		w.size -= w.started[0].size
	}
	return old
}

// finish settles the whole of a big draft.
func (w *writeBehind) finish(fd int) error {
	w.mu.Lock()
	big := len(w.started) > 0
	w.mu.Unlock()
	if !big {
		return nil
	}
	return w.keep(settle(fd, span{}))
}

// keep returns the first error that there has been.
func (w *writeBehind) keep(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
	return w.err
}

// settle waits until a span has been written out, and drops it.
func settle(fd int, s span) error {
	if err := syncRange(fd, s, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT); err != nil {
		return err
	}
	// Starting early catches the block that this span shares with the one before.
	drop(fd, span{s.off - s.off%segment, s.size + s.off%segment})
	return nil
}

// syncRange makes nothing durable, so a sandbox that lacks it does no harm.
func syncRange(fd int, s span, how int) error {
	err := retry(func() error { return unix.SyncFileRange(fd, s.off, s.size, how) })
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EPERM) {
		return nil
	}
	return err
}

// drop is only advice, and never discards a page that has yet to be written.
func drop(fd int, s span) { _ = unix.Fadvise(fd, s.off, s.size, unix.FADV_DONTNEED) }
