package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/backends/internal/folder"
	"github.com/craft-cloud/craft-cloud/backends/internal/object"
	"github.com/craft-cloud/craft-cloud/core"
)

func (s *Store) markerPath() string { return filepath.Join(s.root, object.MarkerName) }

// claimRoot makes the folder and its marker, or checks those that are there.
func (s *Store) claimRoot() error {
	if err := folder.MakeAll(s.root); err != nil {
		return err
	}
	marker, err := os.ReadFile(s.markerPath())
	if errors.Is(err, fs.ErrNotExist) {
		return s.writeFile(context.Background(), s.markerPath(), object.Marker())
	}
	if err != nil {
		return err
	}
	return object.CheckMarker(marker)
}

// checkRoot fails unless the store is still where it was opened.
func (s *Store) checkRoot() error {
	_, err := os.Stat(s.markerPath())
	if isAbsent(err) {
		return fmt.Errorf("%w: the blob folder %s is gone or has lost its file %s; check that its drive is mounted",
			core.ErrUnavailable, s.root, object.MarkerName)
	}
	return err
}
