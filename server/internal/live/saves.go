package live

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// Saves is a store in which a file's history also has the saves that the tree never showed:
// those that were merged on arrival, or replaced within their commit.
type Saves struct{ core.MetaStore }

// NodeHistory puts each such save below the state that its commit left, while its bytes are kept.
func (s Saves) NodeHistory(ctx context.Context, space core.SpaceID, node core.NodeID) (all []core.Node, _ error) {
	states, err := s.MetaStore.NodeHistory(ctx, space, node)
	if err != nil || len(states) == 0 {
		return states, err
	}
	shown, saves := map[core.VersionID]bool{}, map[int64][]core.Version{}
	for _, n := range states {
		shown[n.Version.ID], saves[n.Seq] = true, nil
	}
	var manifests []core.BlobID
	err = eachOp(states[len(states)-1].Seq-1, states[0].Seq, nodeLog(ctx, s, space, node), func(logged core.LoggedOp) error {
		op, err := oplog.Decode(logged.Data)
		if _, kept := saves[logged.Seq]; kept && op.Content != nil && !shown[op.Content.Version] {
			c := op.Content
			version := core.Version{ID: c.Version, Manifest: c.Manifest, Size: c.Size, ModTime: c.ModTime, Exec: c.Exec, Device: logged.Device}
			saves[logged.Seq], manifests = append(saves[logged.Seq], version), append(manifests, c.Manifest)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	sizes, err := fileSizes(ctx, s, space, manifests)
	for _, n := range states {
		all = append(all, n)
		for _, n.Version = range slices.Backward(saves[n.Seq]) {
			if _, stored := sizes[n.Version.Manifest]; stored {
				all = append(all, n)
			}
		}
	}
	return all, err
}
