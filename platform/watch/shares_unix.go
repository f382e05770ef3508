//go:build linux || darwin

package watch

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/platform/internal/volume"
)

var errShare = errors.New("a network share or FUSE mount, which does not tell of changes made elsewhere")

func refuseShare(root string) error {
	dir, err := os.OpenFile(root, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	kind, err := volume.Of(int(dir.Fd()))
	if err == nil && kind.Shared {
		return fmt.Errorf("it is on %w", errShare)
	}
	return err
}

func refuseSharesBelow(root string) error {
	mounts, err := volume.Mounts()
	for _, mount := range mounts {
		if point, below := strings.CutPrefix(mount.Point, root+"/"); below && mount.Kind.Shared {
			return fmt.Errorf("%q is %w", point, errShare)
		}
	}
	return err
}

// locate returns the absolute path of a folder that can be watched, with no link in it.
func locate(root string) (string, error) {
	if err := refuseShare(root); err != nil {
		return "", err
	}
	root, err := realPath(root)
	if err == nil {
		err = refuseSharesBelow(root)
	}
	return root, err
}
