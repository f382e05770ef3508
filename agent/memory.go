package agent

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/craft-cloud/craft-cloud/core/pages"
)

// garbageAllowed is about how far the heap may outgrow what is in use. Go's own
// rule, to double, collects without pause in a small folder and wastes gigabytes in a huge one.
const garbageAllowed = 48 << 20

// PaceCollector sets the pace of the process's garbage collector, now and after each of its runs.
func PaceCollector() {
	const slowest, fastest = 800, 15 // percent
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*garbageAllowed/(live[0].Value.Uint64()+1), fastest), slowest)))
	runtime.AddCleanup(new(*int), func(struct{}) { PaceCollector() }, struct{}{})
}

// giveMemoryBack is for when the work is done.
func giveMemoryBack() {
	pages.Release()
	runtime.GC() // what a sync.Pool holds outlasts one collection
	debug.FreeOSMemory()
}
