package cli

import (
	"os"
	"path/filepath"
)

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// liesWithin follows links, and does not need path to exist yet.
func liesWithin(path, folder string) bool {
	path, _ = filepath.Abs(path) // It fails only without a working folder, and so will the backup.
	for {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if sameFolder(path, folder) {
			return true
		}
		parent := filepath.Dir(path)
		if parent == path {
			return false
		}
		path = parent
	}
}
