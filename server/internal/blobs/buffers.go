package blobs

import (
	"slices"
	"sync"
	"weak"

	"github.com/craft-cloud/craft-cloud/core/pages"
)

const (
	// Up to smallBuffer, huge pages would take much more memory than was asked for.
	smallBuffer = 1 << 20
	halfBuffer  = pages.Size / 2
)

// buffers lends memory, because fresh pages cost more than the bytes that fill them.
type buffers struct {
	heap   heapBuffers
	halves halfBuffers
}

// get lends at least size bytes that start on a block, with whatever they last held.
func (b *buffers) get(size int64) (buf []byte, giveBack func()) {
	switch {
	case size <= smallBuffer || size > pages.Size:
		lent := b.heap.get(size)
		return *lent, func() { b.heap.put(lent) }
	case size <= halfBuffer:
		lent := b.halves.get()
		return lent.bytes(), func() { b.halves.put(lent) }
	default:
		lent := pages.Get()
		return lent[:], func() { pages.Put(lent) }
	}
}

// halfBuffers lets two borrowers share a [pages.Buffer], which halves what downloads hold.
type halfBuffers struct {
	mu   sync.Mutex
	idle []half // those whose other half is lent
}

type half struct {
	of     *pages.Buffer
	offset int
}

func (h half) bytes() []byte { return h.of[h.offset:][:halfBuffer:halfBuffer] }

func (b *halfBuffers) get() half {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.idle) == 0 {
		whole := pages.Get()
		b.idle = append(b.idle, half{whole, halfBuffer}, half{whole, 0})
	}
	lent := b.idle[len(b.idle)-1]
	b.idle = b.idle[:len(b.idle)-1]
	return lent
}

func (b *halfBuffers) put(h half) {
	b.mu.Lock()
	defer b.mu.Unlock()
	other := slices.IndexFunc(b.idle, func(idle half) bool { return idle.of == h.of })
	if other < 0 {
		b.idle = append(b.idle, h)
		return
	}
	b.idle = slices.Delete(b.idle, other, other+1)
	pages.Put(h.of)
}

// heapBuffers holds idle buffers weakly. In a sync.Pool they would count as live, and the
// collector would let the heap grow in proportion to every size that was ever busy.
type heapBuffers struct {
	mu   sync.Mutex
	idle []weak.Pointer[[]byte]
}

// get returns a buffer of size bytes or a little more, with whatever it last held.
func (b *heapBuffers) get(size int64) *[]byte {
	spare := size/8 + 32<<10
	if buf := b.takeIdle(size, size+2*spare); buf != nil {
		return buf
	}
	return new(make([]byte, size+spare))
}

func (b *heapBuffers) takeIdle(least, most int64) *[]byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, idle := range slices.Backward(b.idle) {
		buf := idle.Value()
		fits := buf != nil && least <= int64(len(*buf)) && int64(len(*buf)) <= most
		if buf == nil || fits {
			b.idle = slices.Delete(b.idle, i, i+1)
		}
		if fits {
			return buf
		}
	}
	return nil
}

func (b *heapBuffers) put(buf *[]byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = append(b.idle, weak.Make(buf))
}
