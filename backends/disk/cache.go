package disk

import (
	"slices"
	"sync"
)

const (
	cacheWindowBytes = 128 << 20
	// minCacheCost is what a tiny file counts for, which keeps the list short.
	minCacheCost = 256 << 10
)

// cacheWindow keeps the files used last in the system's page cache and evicts the
// rest. A download that follows its upload is then served from memory, and a
// stream of any length displaces no more than the window.
type cacheWindow struct {
	mu    sync.Mutex
	files []cachedFile // the one used last is last
	bytes int64
}

type cachedFile struct {
	path string
	cost int64
}

// add notes that a file was just written or read.
func (w *cacheWindow) add(path string, size int64) {
	for _, old := range w.admit(cachedFile{path, max(size, minCacheCost)}) {
		evict(old)
	}
}

// admit returns the paths of the files that no longer fit.
func (w *cacheWindow) admit(file cachedFile) (pushedOut []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.IndexFunc(w.files, func(f cachedFile) bool { return f.path == file.path }); i >= 0 {
		w.bytes -= w.files[i].cost
		w.files = slices.Delete(w.files, i, i+1)
	}
	w.files = append(w.files, file)
	w.bytes += file.cost
	for w.bytes > cacheWindowBytes {
		pushedOut = append(pushedOut, w.files[0].path)
		w.bytes -= w.files[0].cost
		w.files = w.files[1:]
	}
	return pushedOut
}
