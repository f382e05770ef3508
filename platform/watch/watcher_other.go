//go:build !linux && !darwin && !windows

package watch

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/craft-cloud/craft-cloud/core"
)

// Watcher watches a folder on a real disk. None can be made on this system.
type Watcher struct{ core.Watcher }

// New fails: only Linux, macOS and Windows are supported.
func New(root string) (*Watcher, error) {
	return nil, fmt.Errorf("watch %q: watching a folder needs Linux, macOS or Windows, and this is %s: %w", root, runtime.GOOS, errors.ErrUnsupported)
}
