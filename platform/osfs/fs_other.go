//go:build !linux && !darwin && !windows

package osfs

import (
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/craft-cloud/craft-cloud/core"
)

// Fs is a synced folder on a real disk. None can be opened on this system.
type Fs struct {
	core.Fs
	io.Closer
}

// Open fails: only Linux, macOS and Windows are supported.
func Open(root string) (*Fs, error) {
	return nil, fmt.Errorf("open %q: syncing a folder needs Linux, macOS or Windows, and this is %s: %w", root, runtime.GOOS, errors.ErrUnsupported)
}
