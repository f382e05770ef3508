//go:build !linux

package disk

// evict leaves the cache to the system, which has no call to drop one file's pages.
func evict(string) {}
