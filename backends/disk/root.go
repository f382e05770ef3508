package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/backends/internal/folder"
	"github.com/craft-cloud/craft-cloud/core"
)

// The marker states the folder's layout, and tells a store that lacks an object
// from the empty mount point of an unplugged drive. No key has a dot in it.
const (
	markerName    = ".craft-cloud-blobs"
	markerFormat  = "Craft Cloud blob store, layout %d\n"
	layoutVersion = 1
)

func (s *Store) markerPath() string { return filepath.Join(s.root, markerName) }

// claimRoot makes the folder and its marker, or checks those that are there.
func (s *Store) claimRoot() error {
	if err := folder.MakeAll(s.root); err != nil {
		return err
	}
	marker, err := os.ReadFile(s.markerPath())
	if errors.Is(err, fs.ErrNotExist) {
		return s.writeFile(s.markerPath(), fmt.Appendf(nil, markerFormat, layoutVersion))
	}
	if err != nil {
		return err
	}
	var layout int
	if _, err := fmt.Sscanf(string(marker), markerFormat, &layout); err != nil {
		return fmt.Errorf("its file %s is damaged; delete that file and try again", markerName)
	}
	if layout > layoutVersion {
		return fmt.Errorf("it has layout %d: %w", layout, core.ErrNewerFormat)
	}
	return nil
}

// checkRoot fails unless the store is still where it was opened.
func (s *Store) checkRoot() error {
	_, err := os.Stat(s.markerPath())
	if isAbsent(err) {
		return fmt.Errorf("the blob folder %s is gone or has lost its file %s; check that its drive is mounted", s.root, markerName)
	}
	return err
}
