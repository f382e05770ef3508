package disk

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Large reads and writes go around the page cache, so that a long transfer
// displaces nothing, and costs less CPU than filling the cache and emptying it.
//
// Both functions do a leading part of the job and return its length. The caller
// does the rest in the ordinary way, which covers the unaligned tail and file
// systems without direct I/O, and meets any real error again.

const (
	// Below minDirect, waiting for the drive costs more than the cache does.
	minDirect = 128 << 10
	// blockSize is what offsets, lengths and memory must be aligned to.
	blockSize = 4096
)

// alignedBuffer starts on a page, as all of Go's large allocations do.
type alignedBuffer [2 << 20]byte

var alignedBuffers = sync.Pool{New: func() any { return new(alignedBuffer) }}

func writeDirect(file *os.File, data []byte) (done int) {
	if len(data) < minDirect {
		return 0
	}
	blocks := data[:len(data)-len(data)%blockSize]
	withDirect(file, func(buffer []byte) {
		for done < len(blocks) {
			n := copy(buffer, blocks[done:])
			if _, err := file.WriteAt(buffer[:n], int64(done)); err != nil {
				return
			}
			done += n
		}
	})
	return done
}

func readDirect(file *os.File, into []byte, offset int64) (done int) {
	if len(into) < minDirect {
		return 0
	}
	withDirect(file, func(buffer []byte) {
		for done < len(into) {
			next := offset + int64(done)
			skip := int(next % blockSize)
			blocks := (skip + len(into) - done + blockSize - 1) / blockSize
			n, _ := file.ReadAt(buffer[:min(blocks*blockSize, len(buffer))], next-int64(skip)) // The last block is short.
			if n <= skip {
				return
			}
			done += copy(into[done:], buffer[skip:n])
		}
	})
	return done
}

// withDirect runs work with the file in direct mode, if its file system has one.
func withDirect(file *os.File, work func(buffer []byte)) {
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_DIRECT); err != nil {
		return
	}
	buffer := alignedBuffers.Get().(*alignedBuffer)
	work(buffer[:])
	alignedBuffers.Put(buffer)
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, 0) // If this fails, so does the caller's next step.
}
