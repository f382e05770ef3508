// Package fsevents is the macOS service that tells of changes to a whole tree,
// at no cost for each file. What its events mean is portable code, so that any
// system can test it.
package fsevents

import (
	"errors"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/platform/internal/nfc"
)

// Event is all that lately happened at an absolute path, in no order.
type Event struct {
	Path  string
	Flags Flags
}

// Flags are FSEventStreamEventFlags.
type Flags uint32

// The flags that matter here. Any other is some change to the entry.
const (
	mustScanSubDirs Flags = 0x1
	userDropped     Flags = 0x2
	kernelDropped   Flags = 0x4
	rootChanged     Flags = 0x20
	mounted         Flags = 0x40
	unmounted       Flags = 0x80
	created         Flags = 0x100
	renamed         Flags = 0x800
	cloned          Flags = 0x400000
)

// ErrRootGone is the end of a stream whose root is no longer at its path.
var ErrRootGone = errors.New("the folder was moved, deleted or unmounted")

// Mounted reports whether a volume has come.
func (e Event) Mounted() bool { return e.Flags&mounted != 0 }

// Hints translates an event in the stream for root.
func (e Event) Hints(root string) ([]core.Hint, error) {
	path, inside := relative(root, e.Path)
	switch {
	case e.Flags&rootChanged != 0, e.Flags&unmounted != 0 && inside && path == "":
		return nil, ErrRootGone
	case e.Flags&(userDropped|kernelDropped) != 0, !inside:
		return []core.Hint{{Kind: core.HintLost}}, nil
	case slices.Contains(path.Names(), names.Private):
		return nil, nil
	case e.Flags&(mustScanSubDirs|mounted|unmounted) != 0:
		return []core.Hint{{Path: path, Kind: core.HintLost}}, nil
	case e.Flags&(created|renamed|cloned) != 0 && path != "":
		// Both ends of a rename have the one flag, and what was made may have changed or gone since.
		return []core.Hint{{Path: path, Kind: core.HintAppeared}, {Path: path}}, nil
	}
	return []core.Hint{{Path: path}}, nil
}

// dataVolume is where /Users and the like really are. An event may name them either way.
const dataVolume = "/System/Volumes/Data"

// relative allows for a root that is spelt otherwise than in events.
func relative(root, path string) (_ core.Path, inside bool) {
	split := func(path string) []string {
		return strings.FieldsFunc(strings.TrimPrefix(path+"/", dataVolume+"/"), func(r rune) bool { return r == '/' })
	}
	top, all := split(root), split(path)
	sameName := func(a, b string) bool { return a == b || names.Fold(a) == names.Fold(b) }
	if len(all) < len(top) || !slices.EqualFunc(top, all[:len(top)], sameName) {
		return "", false
	}
	return nfc.Path(core.Path(strings.Join(all[len(top):], "/"))), true
}
