package past

import (
	"context"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// History lists the kept versions of a file, deleted or not.
func (r Reader) History(ctx context.Context, file core.NodeID) (api.History, error) {
	states, err := r.versions(ctx, file)
	if err != nil {
		return api.History{}, err
	}
	versions, err := r.describeVersions(ctx, states)
	return api.History{Versions: versions}, err
}

func (r Reader) describeVersions(ctx context.Context, states []core.Node) ([]api.PastVersion, error) {
	devices := map[core.DeviceID]string{}
	for _, n := range states {
		devices[n.Version.Device] = ""
	}
	if err := r.nameDevices(ctx, devices); err != nil {
		return nil, err
	}
	versions := make([]api.PastVersion, len(states))
	for i, n := range states {
		v := n.Version
		versions[i] = api.PastVersion{
			ID: v.ID, Time: n.Changed, Size: v.Size, Device: devices[v.Device],
			Name: n.Name, Manifest: v.Manifest, ModTime: v.ModTime, Exec: v.Exec,
		}
	}
	return versions, nil
}

// nameDevices fills in the name of each key.
func (r Reader) nameDevices(ctx context.Context, devices map[core.DeviceID]string) error {
	for batch := range slices.Chunk(slices.Collect(maps.Keys(devices)), core.MaxRecords) {
		named, err := r.store.DeviceNames(ctx, batch)
		if err != nil {
			return err
		}
		maps.Copy(devices, named)
	}
	return nil
}

// versions returns the first kept state of each of a file's versions, newest version first.
// After each come the saves of its time that the file never showed, so the present one is always first.
func (r Reader) versions(ctx context.Context, file core.NodeID) ([]core.Node, error) {
	states, err := r.store.NodeHistory(ctx, r.space.ID, file)
	switch {
	case err != nil:
		return nil, err
	case file == r.space.Root || len(states) > 0 && states[0].Kind == core.KindDir:
		return nil, api.Errorf(api.CodeInvalid, "this is a folder, and only files have versions; name a file in it, or rewind the folder")
	case len(states) == 0:
		return nil, noNode(file)
	}
	saves, err := r.unshownSaves(ctx, states, r.space.Head.Seq)
	var versions, unshown []core.Node
	for i, state := range states {
		unshown = append(unshown, saves[state.Seq]...)
		if i+1 == len(states) || states[i+1].Version.ID != state.Version.ID {
			versions, unshown = append(append(versions, state), unshown...), nil
		}
	}
	return versions, err
}

func noNode(id core.NodeID) error {
	return api.Errorf(api.CodeNotFound, "this space has no file or folder %s; if it was deleted, the trash no longer keeps it", id)
}
