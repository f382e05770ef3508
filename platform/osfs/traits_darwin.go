package osfs

import (
	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/internal/volume"
)

func traitsOf(root int, kind volume.Kind) core.FsTraits {
	const caseSensitive = 11 // _PC_CASE_SENSITIVE
	sensitive, err := unix.Fpathconf(root, caseSensitive)
	return core.FsTraits{
		FoldsCase:    err == nil && sensitive == 0,
		TrustedTimes: kind.TrustedTimes(),
		UniqueIDs:    kind == volume.Kind{},
	}
}

// HasWriter cannot tell: macOS says only by going through every process's open files.
func (*file) HasWriter() bool { return false }
