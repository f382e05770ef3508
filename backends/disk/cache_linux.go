package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// evict asks the kernel to drop a file's pages. It is advice, and may fail.
func evict(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}
