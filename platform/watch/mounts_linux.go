package watch

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/internal/volume"
)

// mountTable tells when any volume comes or goes. fsnotify says nothing of either.
type mountTable struct {
	file    *os.File
	changed chan struct{}
}

func openMountTable() (*mountTable, error) {
	file, err := os.Open(volume.TablePath)
	if err != nil {
		return nil, err
	}
	conn, err := file.SyscallConn()
	if err != nil {
		file.Close()
		return nil, err
	}
	m := &mountTable{file: file, changed: make(chan struct{}, 1)}
	// The kernel wakes this file's pollers at each change. The read is never
	// done, so it is called once, then at each wake-up, until the file is closed.
	go func() {
		_ = conn.Read(func(uintptr) bool {
			signal(m.changed)
			return false
		})
	}()
	return m, nil
}

func (m *mountTable) close() { m.file.Close() }

func mountPointsBelow(root string) (points []core.Path, err error) {
	mounts, err := volume.Mounts()
	for _, mount := range mounts {
		if point, below := strings.CutPrefix(mount.Point, root+"/"); below {
			points = append(points, core.Path(point))
		}
	}
	return points, err
}

// checkMounts renews the folders on which a volume has come or gone.
func (t *tree) checkMounts(ctx context.Context) error {
	if err := cmp.Or(t.checkRoot(), refuseSharesBelow(t.root.location)); err != nil {
		return err
	}
	points, err := mountPointsBelow(t.root.location)
	if err != nil {
		return err
	}
	for f := range t.mountPoints {
		if err := t.renewMountPoint(ctx, f.path); err != nil {
			return err
		}
	}
	for _, point := range points {
		if err := t.renewMountPoint(ctx, point); err != nil {
			return err
		}
		if f := t.find(point); f != nil {
			t.mountPoints[f] = true
		}
	}
	return nil
}

func (t *tree) renewMountPoint(ctx context.Context, path core.Path) error {
	f := t.find(path)
	if f == nil || f.inPlace() {
		return nil
	}
	_, name := path.Split()
	return t.renew(ctx, f.parent, name)
}

func (t *tree) find(path core.Path) *folder {
	f := t.root
	for _, name := range path.Names() {
		if f = f.children[name]; f == nil {
			break
		}
	}
	return f
}
