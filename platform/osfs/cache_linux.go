package osfs

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core/pages"
)

// bounceSize is how much goes through a buffer of our own at once, when the caller's is not aligned.
const bounceSize = 2 << 20

// bouncing bounds the memory for that, and still keeps a drive busy.
var bouncing = make(chan struct{}, 3)

func borrowBounce() (bounce *pages.Buffer, giveBack func()) {
	bouncing <- struct{}{}
	bounce = pages.Get()
	return bounce, func() {
		pages.Put(bounce)
		<-bouncing
	}
}

// politeFile leaves the page cache as it found it. A big file is written around
// the cache, and read around it unless the user already has it there. On a disk
// with no direct I/O it is an ordinary file.
type politeFile struct {
	*file
	big bool // when it was opened

	open   sync.Once
	direct *os.File // the same file, or nil
}

func polite(f *file, size int64) *politeFile { return &politeFile{file: f, big: size > bigFile} }

func (f *politeFile) ReadAt(p []byte, off int64) (int, error) {
	if !f.big || off < 0 || isCached(f.conn, off, len(p)) || !f.goesDirect() {
		return f.file.ReadAt(p, off)
	}
	n, err := readDirect(f.direct, p, off)
	if errors.Is(err, unix.EINVAL) { // the drive's blocks are larger than ours
		return f.file.ReadAt(p, off)
	}
	return n, failure("read", f.path, err)
}

func (f *politeFile) WriteAt(p []byte, off int64) (int, error) {
	head := int(-off & (pages.Block - 1))
	tail := head + (len(p)-head)/pages.Block*pages.Block
	if off < 0 || tail <= head || off+int64(len(p)) <= bigFile || !f.goesDirect() {
		return f.file.WriteAt(p, off)
	}
	// Without this, the blocks at the two ends would be put elsewhere on the drive.
	_ = f.conn.Control(func(fd uintptr) { _ = unix.Fallocate(int(fd), 0, off, int64(len(p))) })
	err := writeDirect(f.direct, p[head:tail], off+int64(head))
	if errors.Is(err, unix.EINVAL) {
		return f.file.WriteAt(p, off)
	}
	if err = failure("write", f.path, err); err == nil {
		_, err = f.file.WriteAt(p[:head], off)
	}
	if err == nil {
		_, err = f.file.WriteAt(p[tail:], off+int64(tail))
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *politeFile) Close() error {
	if f.open.Do(func() {}); f.direct == nil {
		return f.file.Close()
	}
	return errors.Join(failure("close", f.path, f.direct.Close()), f.file.Close())
}

// goesDirect opens the file a second time, since the mode belongs to a descriptor.
func (f *politeFile) goesDirect() bool {
	f.open.Do(func() {
		_ = control(f.conn, func(fd int) error {
			mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
			if err == nil {
				f.direct, err = os.OpenFile(procPath(fd), mode&^unix.O_NOFOLLOW|unix.O_DIRECT, 0)
			}
			return err
		})
	})
	return f.direct != nil
}

func readDirect(file *os.File, p []byte, off int64) (done int, err error) {
	bounce, giveBack := borrowBounce()
	defer giveBack()
	for done < len(p) {
		next := off + int64(done)
		skip := int(next % pages.Block)
		want := min((skip+len(p)-done+pages.Block-1)/pages.Block*pages.Block, bounceSize)
		n, err := file.ReadAt(bounce[:want], next-int64(skip))
		if n%pages.Block != 0 {
			err = io.EOF // only the last block is short, and some disks refuse the read that follows it
		}
		if done += copy(p[done:], bounce[min(skip, n):n]); err != nil && done < len(p) {
			return done, err
		}
	}
	return done, nil
}

func writeDirect(file *os.File, blocks []byte, off int64) error {
	if pages.Aligned(blocks) {
		_, err := file.WriteAt(blocks, off)
		return err
	}
	bounce, giveBack := borrowBounce()
	defer giveBack()
	for part := range slices.Chunk(blocks, bounceSize) {
		if _, err := file.WriteAt(bounce[:copy(bounce[:], part)], off); err != nil {
			return err
		}
		off += int64(len(part))
	}
	return nil
}

// isCached reports whether all of a range is in the page cache. Where the kernel
// will not say, as for another user's file, the answer is yes.
func isCached(conn syscall.RawConn, off int64, length int) bool {
	var present []byte
	_ = control(conn, func(fd int) (err error) {
		present, err = cachedPages(fd, off, length)
		return err
	})
	return !slices.ContainsFunc(present, func(page byte) bool { return page&1 == 0 })
}

// cachedPages returns a byte for each page of a range, whose low bit is set if it is cached.
func cachedPages(fd int, off int64, length int) ([]byte, error) {
	size := os.Getpagesize()
	skip := int(off % int64(size))
	mapped, err := unix.Mmap(fd, off-int64(skip), skip+length, unix.PROT_NONE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	defer unix.Munmap(mapped) //nolint:errcheck // it fails only for a range that is not mapped
	present := make([]byte, (len(mapped)+size-1)/size)
	_, _, errno := unix.Syscall(unix.SYS_MINCORE,
		uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), uintptr(unsafe.Pointer(&present[0])))
	if errno != 0 {
		return nil, errno
	}
	return present, nil
}
