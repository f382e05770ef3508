package engine

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// waitingSet returns the deletions that wait under a name. Any that have come since
// have changed the set's name, so nothing is decided unseen.
func (e *Engine) waitingSet(name string) []core.NodeID {
	if guarded := e.trees.Guarded.IDs(); e.setName(guarded) == name {
		return guarded
	}
	if held := e.heldDeletes(); e.setName(held) == name {
		return held
	}
	return nil
}

// Approve lets the deletions in a set go, and reports whether that set is one that waits.
func (e *Engine) Approve(name string) bool {
	t, ids := e.trees, e.waitingSet(name)
	for _, id := range ids {
		e.guard.approved[id] = true
		t.Guarded.Delete(id)
		if trace := t.Traces.Get(id); trace != nil {
			released := *trace
			released.HeldBy = nil
			t.Traces.Put(id, released)
		}
	}
	return len(ids) > 0
}

// Reject brings the files of a set back to the side that lost them, and reports
// whether that set is one that waits.
func (e *Engine) Reject(name string) bool {
	ids := e.waitingSet(name)
	e.reject(ids)
	return len(ids) > 0
}

func (e *Engine) reject(ids []core.NodeID) {
	t := e.trees
	for _, id := range ids {
		// Take the loss as agreed, and the side that has the file has something new.
		switch local, synced, remote := t.Local.Get(id), t.Synced.Get(id), t.Remote.Get(id); {
		case synced == nil:
		case local == nil || remote == nil:
			t.Synced.Delete(id)
		case remote.Size == 0:
			t.Synced.Put(id, remote.At(synced.Place))
		case local.Stat.Size == 0:
			emptied := *synced
			emptied.Manifest, emptied.Size = core.HashBlob(manifest.Manifest{}.Encode()), 0
			t.Synced.Put(id, emptied)
		}
		t.Guarded.Delete(id)
	}
}

// DeletedHere lists the files within a path that were deleted or emptied on this disk, and wait for approval.
func (e *Engine) DeletedHere(within core.Path) []core.Path { return e.paths(e.deletedHere(within)) }

// Recall rejects those deletions.
func (e *Engine) Recall(within core.Path) { e.reject(e.deletedHere(within)) }

func (e *Engine) deletedHere(within core.Path) []core.NodeID {
	return slices.DeleteFunc(e.trees.Guarded.IDs(), func(id core.NodeID) bool {
		way, doomed := e.guard.judge(id)
		return !doomed || way != up || !names.IsWithin(e.trees.ShownPath(id), within)
	})
}

// ApproveArrivals lets those of the nodes go whose deletion has come from the
// server. The user has agreed to that elsewhere.
func (e *Engine) ApproveArrivals(ids []core.NodeID) {
	for _, id := range ids {
		if way, doomed := e.guard.judge(id); doomed && way == down {
			e.guard.approved[id] = true
			e.trees.Guarded.Delete(id)
		}
	}
}
