package blobs

import (
	"math/bits"
	"sync"
)

// Buffers come in sizes that double up to sizeStep and then grow by it. Each has
// some slack, so that a round number of bytes with its framing needs no larger one.
const (
	smallestBuffer = 64 << 10
	sizeStep       = 2 << 20
	slack          = 16 << 10
)

// buffers lends memory, because fresh pages cost more than the bytes that fill them.
type buffers struct {
	pools sync.Map // *sync.Pool of *[]byte, by capacity
}

// get returns a buffer of at least size bytes, with whatever it last held.
func (b *buffers) get(size int64) *[]byte {
	capacity := capacityFor(int(size))
	if buf, ok := b.pool(capacity).Get().(*[]byte); ok {
		return buf
	}
	return new(make([]byte, capacity))
}

func (b *buffers) put(buf *[]byte) { b.pool(len(*buf)).Put(buf) }

func (b *buffers) pool(capacity int) *sync.Pool {
	pool, _ := b.pools.LoadOrStore(capacity, new(sync.Pool))
	return pool.(*sync.Pool)
}

func capacityFor(size int) int {
	size = max(size-slack, smallestBuffer)
	if size <= sizeStep {
		return 1<<bits.Len(uint(size-1)) + slack
	}
	return (size+sizeStep-1)/sizeStep*sizeStep + slack
}
