package object

import (
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
)

// MarkerName is the file at the top of a folder of objects. It states the folder's
// layout, and tells a store that lacks an object from the empty mount point of an
// unplugged drive. No key has a dot in it.
const MarkerName = ".craft-cloud-blobs"

const (
	markerFormat  = "Craft Cloud blob store, layout %d\n"
	layoutVersion = 1
)

// Marker returns the content of a new marker.
func Marker() []byte { return fmt.Appendf(nil, markerFormat, layoutVersion) }

// CheckMarker refuses the folder that has this marker, unless its layout is known.
func CheckMarker(marker []byte) error {
	var layout int
	if _, err := fmt.Sscanf(string(marker), markerFormat, &layout); err != nil {
		return fmt.Errorf("its file %s is damaged; delete that file and try again", MarkerName)
	}
	if layout > layoutVersion {
		return fmt.Errorf("it has layout %d: %w", layout, core.ErrNewerFormat)
	}
	return nil
}
