package live

import (
	"context"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// Conflicts lists all that a commit left.
func (h *Host) Conflicts(ctx context.Context, space core.Space, seq int64) (clashes []api.Clash, _ error) {
	err := h.view(ctx, space, seq, func(state *oplog.State) {
		for _, conflict := range state.Conflicts() {
			clashes = append(clashes, describe(state, conflict))
		}
	})
	return clashes, err
}

func entryOf(state *oplog.State, id core.NodeID) api.Entry {
	n, _ := state.Node(id)
	entry := api.Entry{ID: id, Path: state.Path(id), Kind: kindOf(n)}
	if c := n.Revision.Content; c != nil {
		entry.Size, entry.Blob, entry.ModTime, entry.Exec = c.Size, c.Manifest, time.Unix(0, c.ModTime).UTC(), c.Exec
	}
	return entry
}

func describe(state *oplog.State, conflict oplog.Conflict) api.Clash {
	clash := api.Clash{Reason: api.ClashReason(conflict.Kind), Entry: entryOf(state, conflict.Node)}
	if conflict.Kind == oplog.ConflictContent {
		clash.Reason, clash.Original = api.ClashCopy, state.Path(conflict.Of)
	}
	return clash
}

// newConflicts describes the first of those that a state has beyond the known ones.
func newConflicts(state *oplog.State, known []oplog.Conflict) (clashes []api.Clash) {
	old := make(map[oplog.Conflict]bool, len(known))
	for _, conflict := range known {
		old[conflict] = true
	}
	fresh := slices.DeleteFunc(state.Conflicts(), func(conflict oplog.Conflict) bool { return old[conflict] })
	for _, conflict := range fresh[:min(len(fresh), api.MaxCommitOps)] {
		clashes = append(clashes, describe(state, conflict))
	}
	return clashes
}
