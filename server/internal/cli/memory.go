package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/craft-cloud/craft-cloud/core/pages"
)

// heapHeadroom is how much garbage may gather beyond what the collector would allow.
// The server keeps so little that it would otherwise collect during nearly every request.
const heapHeadroom = 16 << 20

// paceCollector gives the heap that headroom until stop. The collector counts the
// ballast as live, but it is never touched and so takes no memory.
func paceCollector() (stop func()) {
	ballast := make([]byte, heapHeadroom)
	return func() { runtime.KeepAlive(ballast) }
}

// releaseMemory gives the system back what the last transfers used.
func releaseMemory() {
	pages.Release()
	debug.FreeOSMemory()
}

// keepHeapTight lets little garbage gather until stop. The long lists of a gc run would
// otherwise take twice their size, and as they hold no pointers, collecting more often is cheap.
func keepHeapTight() (stop func()) {
	was := debug.SetGCPercent(20)
	return func() { debug.SetGCPercent(was) }
}
