// Package pages lends the large buffers that content passes through.
//
// Where it can, it takes them from the system in huge pages. A drive then moves a
// buffer in a few pieces and not in thousands, and the collector does not let the
// heap grow in proportion to the buffers in use.
package pages

import (
	"slices"
	"sync"
	"time"
	"unsafe"
)

const (
	// Size is room for a batch of 8 MiB with its framing. Only what is touched takes memory.
	Size = 10 << 20
	// Block is what direct I/O needs memory, offsets and lengths to be multiples of.
	Block = 4096
)

// Buffer starts on a [Block].
type Buffer [Size]byte

// idleLife is how long an unused buffer keeps its memory. A program that never comes to
// rest would otherwise hold for ever what its busiest moment took.
const idleLife = 10 * time.Second

type idleBuffer struct {
	*Buffer
	since time.Time
}

var pool struct {
	sync.Mutex
	warm []idleBuffer // the latest last, as it may still be in the processor's cache
}

// Get returns a buffer with whatever it last held. Only [Put] frees it.
func Get() *Buffer {
	pool.Lock()
	defer pool.Unlock()
	if idle, found := pop(&pool.warm); found {
		return idle.Buffer
	}
	return allocate()
}

// Put ends the use of a buffer.
func Put(buf *Buffer) {
	pool.Lock()
	defer pool.Unlock()
	now := time.Now()
	for len(pool.warm) > 0 && now.Sub(pool.warm[0].since) > idleLife {
		free(pool.warm[0].Buffer)
		pool.warm = slices.Delete(pool.warm, 0, 1)
	}
	pool.warm = append(pool.warm, idleBuffer{buf, now})
}

// Release gives the memory of the idle buffers back. A program calls it when it comes to rest.
func Release() {
	pool.Lock()
	defer pool.Unlock()
	for _, idle := range pool.warm {
		free(idle.Buffer)
	}
	pool.warm = nil
}

func pop[T any](stack *[]T) (top T, found bool) {
	n := len(*stack)
	if n > 0 {
		top, *stack = (*stack)[n-1], (*stack)[:n-1]
	}
	return top, n > 0
}

// Aligned reports whether data starts on a [Block].
func Aligned(data []byte) bool { return address(data)%Block == 0 }

func address(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
