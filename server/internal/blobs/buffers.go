package blobs

import (
	"slices"
	"sync"
	"weak"
)

// buffers lends memory, because fresh pages cost more than the bytes that fill them.
//
// Idle buffers are held weakly. In a sync.Pool they would count as live, and the
// collector would let the heap grow in proportion to every size that was ever busy.
type buffers struct {
	mu   sync.Mutex
	idle []weak.Pointer[[]byte]
}

// get returns a buffer of size bytes or a little more, with whatever it last held.
func (b *buffers) get(size int64) *[]byte {
	spare := size/8 + 32<<10
	if buf := b.takeIdle(size, size+2*spare); buf != nil {
		return buf
	}
	return new(make([]byte, size+spare))
}

func (b *buffers) takeIdle(least, most int64) *[]byte {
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

func (b *buffers) put(buf *[]byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = append(b.idle, weak.Make(buf))
}
