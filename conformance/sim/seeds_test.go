package sim

import (
	"cmp"
	"flag"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var (
	firstSeed = flag.Uint64("first", 0, "the first seed")
	seedCount = flag.Uint64("seeds", 0, "how many seeds to run (default 300 personal ones, and 100 live)")
	orders    = flag.Uint64("orders", 2, "in how many orders to run each script")
	tracing   = flag.Bool("calls", false, "print every step")
)

// A run's heap is small and short-lived, so collecting it less often is much faster.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

func traceTo() io.Writer {
	if *tracing {
		return os.Stdout
	}
	return nil
}

func runSeed(t *testing.T, seed uint64, run func(*world)) (digest uint64, err error) {
	synctest.Test(t, func(*testing.T) { digest, err = simulate(seed, traceTo(), run) })
	return digest, err
}

func TestSeeds(t *testing.T)     { sweep(t, randomRun, cmp.Or(*seedCount, 300)) }
func TestLiveSeeds(t *testing.T) { sweep(t, liveRun, cmp.Or(*seedCount, 100)) }

func sweep(t *testing.T, run func(*world), count uint64) {
	var taken, failed atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= count && failed.Load() < 10; n = taken.Add(1) {
				if _, err := runSeed(t, *firstSeed+n-1, run); err != nil {
					failed.Add(1)
					t.Errorf("seed %d: %v", *firstSeed+n-1, err)
				}
			}
		})
	}
	workers.Wait()
}

func TestASeedReplaysExactly(t *testing.T) {
	seen := map[uint64]bool{}
	for seed := *firstSeed; seed < *firstSeed+max(cmp.Or(*seedCount, 300)/10, 1); seed++ {
		first, _ := runSeed(t, seed, randomRun)
		if again, _ := runSeed(t, seed, randomRun); again != first || seen[first] {
			t.Errorf("seed %d ran as %x and then as %x", seed, first, again)
		}
		seen[first] = true
	}
}
