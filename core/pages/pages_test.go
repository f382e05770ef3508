package pages_test

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/core/pages"
)

func TestBuffersAreAlignedDistinctAndReused(t *testing.T) {
	a, b := pages.Get(), pages.Get()
	if !pages.Aligned(a[:]) || !pages.Aligned(b[pages.Block:]) || pages.Aligned(b[1:]) {
		t.Error("a buffer does not start on a block")
	}
	a[pages.Size-1], b[0], b[pages.Size-1] = 1, 2, 3
	pages.Put(b)
	if again := pages.Get(); again != b || a[pages.Size-1] != 1 {
		t.Error("the idle buffer was not lent again, or two buffers overlap")
	}
}

func TestReleaseEmptiesOnlyIdleBuffers(t *testing.T) {
	held, idle := pages.Get(), pages.Get()
	held[0], idle[0] = 1, 1
	pages.Put(idle)
	pages.Release()
	if held[0] != 1 {
		t.Error("a buffer in use lost its bytes")
	}
	if pages.Get()[0] != 0 {
		t.Error("an idle buffer kept its memory")
	}
}
