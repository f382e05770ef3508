package agent

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/craft-cloud/craft-cloud/core/pages"
)

// Go lets the heap double between collections. In a small folder that means
// collecting without pause, and in a huge one it wastes gigabytes.
const (
	leastGarbage = 32 << 20
	mostGarbage  = 128 << 20
	fastestPace  = 15 // percent
)

// PaceCollector sets the pace of the process's garbage collector, now and after each
// of its runs, unless the user has.
func PaceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), 4<<20)
	debug.SetGCPercent(int(max(100*min(max(live, leastGarbage), mostGarbage)/live, fastestPace)))
	runtime.AddCleanup(new(*int), func(struct{}) { PaceCollector() }, struct{}{})
}

// rest gives back the memory that work has used.
func (s *session) rest(ctx context.Context) {
	s.state.Rest(context.WithoutCancel(ctx))
	pages.Release()
	runtime.GC() // what a sync.Pool holds outlasts one collection
	debug.FreeOSMemory()
}
