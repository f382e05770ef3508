package pages_test

import (
	"testing"
	"testing/synctest"
	"time"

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

func TestWhatAPeakTookIsGivenBackWhileWorkGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pages.Release()
		defer pages.Release()
		spare, busy := pages.Get(), pages.Get()
		spare[0], busy[0] = 1, 1
		pages.Put(spare)
		for range 60 {
			pages.Put(busy)
			time.Sleep(time.Second)
			busy = pages.Get()
		}
		if busy[0] != 1 {
			t.Error("a buffer in steady use lost its memory")
		}
		if pages.Get()[0] != 0 {
			t.Error("a buffer kept its memory through a minute without use")
		}
	})
}
