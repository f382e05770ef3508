//go:build linux || darwin || windows

package osfs

import (
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// inside reports whether path lies below dir, in any case.
func inside(path, dir core.Path) bool {
	return strings.HasPrefix(names.Fold(string(path)), names.Fold(string(dir))+"/")
}
