package blobs

import (
	"runtime"
	"testing"
)

func TestBuffers(t *testing.T) {
	var b buffers
	lent := b.get(8 << 20)
	b.put(lent)
	if b.get(12<<20) == lent || b.get(1<<20) == lent {
		t.Error("a buffer was lent for a size that it does not suit")
	}
	if b.get(8<<20+1000) != lent || b.get(8<<20) == lent {
		t.Error("an idle buffer must be lent again, once")
	}

	b.put(b.get(1 << 20))
	runtime.GC()
	if b.takeIdle(0, 1<<30) != nil || len(b.idle) > 0 {
		t.Error("an idle buffer outlived a collection")
	}
}
