package agent

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/platform/osfs"
)

// copyBatches is how many batches of a copy are under way at once.
const copyBatches = 8

// saveCopy downloads a version to a path that is free. The file appears there only once it is whole.
func (p *past) saveCopy(ctx context.Context, named, to string) (*api.PastVersion, error) {
	if !filepath.IsAbs(to) {
		return nil, refuse(CodeBadRequest, "the path of the copy, %s, is not absolute", to)
	}
	history, err := p.history(ctx)
	if err != nil {
		return nil, err
	}
	version, err := history.pick(named)
	if err != nil {
		return nil, err
	}
	if settings, err := p.home.settings(); err == nil && p.shift == nil {
		p.limit.Set(int64(settings.Limit))
	}
	disk, err := osfs.Open(filepath.Dir(to))
	if err != nil {
		return nil, refuse(CodeBadRequest, "%v; choose a file in a folder that is there", err)
	}
	defer disk.Close()
	name := core.Path(filepath.Base(to))
	if _, err = disk.Stat(name); err == nil {
		err = fs.ErrExist
	} else if errors.Is(err, fs.ErrNotExist) {
		err = p.download(ctx, disk, *version, name)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, refuse(CodeBadRequest, "%s is already there, and is never overwritten; choose another name", to)
	}
	return version, p.explain(err)
}

func (p *past) download(ctx context.Context, disk core.Fs, version api.PastVersion, name core.Path) error {
	lane := transfer.NewLane(disk, p.remote, copyBatches, transfer.NewWindow(copyBatches))
	manifests, err := lane.Manifests(ctx, []core.BlobID{version.Manifest})
	if err != nil {
		return err
	}
	// No agent syncs a name with this ending.
	draft := core.Path("." + core.NewID[core.NodeID]().String() + ".part")
	target := transfer.Target{Draft: draft, Manifest: manifests[version.Manifest], ModTime: version.ModTime, Exec: version.Exec}
	made, err := lane.Assemble(ctx, []transfer.Target{target}, nil)
	if err == nil {
		err = made[0].Err
	}
	if err == nil {
		err = disk.Rename(draft, name)
	}
	if err != nil {
		_ = disk.Remove(draft) // it may never have been made
		return err
	}
	return disk.Flush([]core.Path{""})
}
