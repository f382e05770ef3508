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
	devices := map[core.DeviceID]string{}
	for _, n := range states {
		devices[n.Version.Device] = ""
	}
	if err := r.nameDevices(ctx, devices); err != nil {
		return api.History{}, err
	}
	history := api.History{Versions: make([]api.PastVersion, len(states))}
	for i, n := range states {
		v := n.Version
		history.Versions[i] = api.PastVersion{
			ID: v.ID, Time: n.Changed, Size: v.Size, Device: devices[v.Device],
			Name: n.Name, Manifest: v.Manifest, ModTime: v.ModTime, Exec: v.Exec,
		}
	}
	return history, nil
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
	slices.Reverse(states)
	states = slices.CompactFunc(states, func(a, b core.Node) bool { return a.Version.ID == b.Version.ID })
	slices.Reverse(states)
	return states, nil
}

func noNode(id core.NodeID) error {
	return api.Errorf(api.CodeNotFound, "this space has no file or folder %s; if it was deleted, the trash no longer keeps it", id)
}
