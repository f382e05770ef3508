package blobs

import (
	"runtime"
	"testing"

	"github.com/craft-cloud/craft-cloud/core/pages"
)

func TestLentBuffersAreAlignedAndApart(t *testing.T) {
	var b buffers
	sizes := []int64{1, smallBuffer, smallBuffer + 1, halfBuffer, halfBuffer, halfBuffer + 1, pages.Size, pages.Size + 1}
	var lent [][]byte
	for n, size := range sizes {
		buf, giveBack := b.get(size)
		t.Cleanup(giveBack)
		if int64(len(buf)) < size || !pages.Aligned(buf) {
			t.Fatalf("asked for %d bytes, got %d at %p", size, len(buf), buf)
		}
		buf[0], buf[len(buf)-1] = byte(n), byte(n)
		lent = append(lent, buf)
	}
	for n, buf := range lent {
		if buf[0] != byte(n) || buf[len(buf)-1] != byte(n) {
			t.Errorf("buffer %d overlaps another", n)
		}
	}
}

func TestHalvesGoBackTogether(t *testing.T) {
	var b halfBuffers
	first, second := b.get(), b.get()
	b.put(first)
	if first.of != second.of || b.get() != first {
		t.Fatal("an idle half was passed over")
	}
	b.put(second)
	b.put(first)
	if len(b.idle) > 0 || pages.Get() != first.of {
		t.Error("the whole buffer was not given back")
	}
}

func TestHeapBuffers(t *testing.T) {
	var b heapBuffers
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
