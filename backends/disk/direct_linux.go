package disk

import (
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core/pages"
)

// Large reads and writes go around the page cache, so that a long transfer
// displaces nothing, and costs less CPU than filling the cache and emptying it.
// Memory that lies against block boundaries as its bytes do in the file goes to
// the drive as it is, in one call. Any other is copied through a buffer that does.
//
// Both functions do a leading part of the job and return its length. The caller
// does the rest in the ordinary way, which covers the unaligned tail and file
// systems without direct I/O, and meets any real error again.

// Below minDirect, waiting for the drive costs more than the cache does.
const minDirect = 128 << 10

func writeDirect(file *os.File, data []byte) (done int) {
	if len(data) < minDirect || !setDirect(file, true) {
		return 0
	}
	defer setDirect(file, false) // If this fails, so does the caller's next step.
	blocks := data[:len(data)-len(data)%pages.Block]
	if pages.Aligned(blocks) {
		done, _ = file.WriteAt(blocks, 0)
		return done
	}
	bounce := pages.Get()
	defer pages.Put(bounce)
	for part := range slices.Chunk(blocks, pages.Size) {
		if _, err := file.WriteAt(bounce[:copy(bounce[:], part)], int64(done)); err != nil {
			break
		}
		done += len(part)
	}
	return done
}

func readDirect(file *os.File, into []byte, offset int64) (done int) {
	if len(into) < minDirect || !setDirect(file, true) {
		// What follows in the file would be read again, directly, if it is wanted at all.
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_RANDOM) // only advice
		return 0
	}
	defer setDirect(file, false)
	skip := int(offset % pages.Block)
	if pages.Aligned(into[pages.Block-skip:]) {
		return readInPlace(file, into, offset)
	}
	bounce := pages.Get()
	defer pages.Put(bounce)
	for part := range slices.Chunk(into, pages.Size-pages.Block) {
		if readInPlace(file, bounce[skip:][:len(part)], offset+int64(done)) == 0 {
			break
		}
		done += copy(part, bounce[skip:])
	}
	return done
}

// edges takes the first and last block of a read, of which only a part is wanted.
// Go's allocator aligns an object of this size.
type edges struct{ first, last [pages.Block]byte }

var idleEdges = sync.Pool{New: func() any { return new(edges) }}

// readInPlace fills into and returns its length, or else 0.
func readInPlace(file *os.File, into []byte, offset int64) int {
	e := idleEdges.Get().(*edges)
	defer idleEdges.Put(e)
	skip := int(offset % pages.Block)
	rest := into[min(pages.Block-skip, len(into)):]
	whole := len(rest) - len(rest)%pages.Block
	n, err := unix.Preadv(int(file.Fd()), [][]byte{e.first[:], rest[:whole], e.last[:]}, offset-int64(skip))
	if err != nil || n < skip+len(into) {
		return 0
	}
	copy(into, e.first[skip:])
	copy(rest[whole:], e.last[:])
	return len(into)
}

// setDirect reports whether the file system has the mode.
func setDirect(file *os.File, direct bool) bool {
	flags := 0
	if direct {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
	return err == nil
}
