package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// ErrRestless means that the space changed during each try at comparing it.
var ErrRestless = errors.New("the space keeps changing, so it cannot be compared now; try again")

const comparisonTries = 3

// Differences compares the remote tree, which is built from one change after
// another, with a whole new listing. It returns the paths at which they differ.
func (e *Engine) Differences(ctx context.Context) ([]core.Path, error) {
	for range comparisonTries {
		listing, err := e.Remote.Tree(ctx)
		if err == nil {
			err = e.CatchUp(ctx)
		}
		if err != nil {
			return nil, err
		}
		if listing.Head.Commit == e.journal.Seen.Commit {
			return e.differences(listing.Nodes), nil
		}
	}
	return nil, ErrRestless
}

func (e *Engine) differences(nodes []core.Node) []core.Path {
	listed := make(map[core.NodeID]tree.Node, len(nodes))
	for _, node := range nodes {
		if listed[node.ID] = tree.FromServer(node); node.Deleted || node.ID == e.Root {
			delete(listed, node.ID)
		}
	}
	t, paths := e.trees, []core.Path{}
	var visit func(core.NodeID) bool
	visit = func(id core.NodeID) bool {
		if listed[id] != *t.Remote.Get(id) {
			paths = append(paths, t.RemotePath(id))
		}
		delete(listed, id)
		return t.AnyRemoteChild(id, visit)
	}
	t.AnyRemoteChild(e.Root, visit)
	for _, unheard := range listed {
		if unheard.Parent == e.Root || t.Remote.Has(unheard.Parent) {
			paths = append(paths, t.RemotePath(unheard.Parent).Join(unheard.Name))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
