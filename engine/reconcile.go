package engine

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// relist replaces the remote tree with a full listing. If the server may have
// gone back in time, what was agreed with it no longer holds.
func (e *Engine) relist(ctx context.Context, wentBack bool) error {
	listing, err := e.Remote.Tree(ctx)
	if err != nil {
		return err
	}
	t, seen := e.trees, e.journal.Seen
	newEpoch := !seen.Epoch.IsZero() && listing.Head.Epoch != seen.Epoch
	listed := make(map[core.NodeID]bool, len(listing.Nodes))
	var past, deleted []core.NodeID // in a state that this machine has seen, and of those, has seen deleted
	for _, node := range listing.Nodes {
		changedSince := node.Changed.After(seen.Time) || newEpoch && node.Version.Epoch == listing.Head.Epoch
		if listed[node.ID] = true; changedSince {
			continue
		}
		if past = append(past, node.ID); !t.Remote.Has(node.ID) {
			deleted = append(deleted, node.ID)
		}
	}
	caughtUp := map[core.NodeID]bool{}
	for _, id := range t.Remote.IDs() {
		if !listed[id] {
			listing.Nodes = append(listing.Nodes, core.Node{ID: id, Deleted: true})
		}
		if synced := t.Synced.Get(id); synced != nil && *synced == *t.Remote.Get(id) && t.Local.Has(id) {
			caughtUp[id] = true
		}
	}
	if err := e.updateRemote(listing); err != nil {
		return err
	}
	if seen.Epoch.IsZero() {
		e.spareNewDevice(e.Root, e.Root)
	}
	if wentBack || newEpoch {
		e.Log.Warn("the server's history has changed, as after a restore; comparing every file, and deleting none")
		e.forgetAgreement()
		e.succeed(past, deleted, caughtUp)
	}
	return nil
}

// succeed makes the server's past states the base of the entries here that had
// caught up with later ones, so that what differs goes up as the next version.
func (e *Engine) succeed(past, deleted []core.NodeID, caughtUp map[core.NodeID]bool) {
	t := e.trees
	for _, id := range deleted {
		remote := t.Remote.Get(id)
		if remote == nil || remote.Dir || t.Local.Has(id) {
			continue
		}
		// Another file has since taken its path.
		if heir, local := t.LocalAtPath(t.RemotePath(id)); caughtUp[heir] && !local.Dir() && local.Unknown == tree.Known {
			plan.Record(t, plan.Step{Op: plan.Adopt, Node: id, Other: heir}, plan.Outcome{})
			caughtUp[id], caughtUp[heir] = true, false
			e.resumeWait(id)
		}
	}
	for _, id := range past {
		if caughtUp[id] {
			t.Synced.Set(id, t.Remote.Get(id))
		}
	}
}

// forgetAgreement empties the synced tree. With nothing agreed, nothing looks
// deleted or out of date, so every file on either side is kept.
func (e *Engine) forgetAgreement() {
	for _, id := range e.trees.Synced.IDs() {
		e.trees.Synced.Delete(id)
	}
	clear(e.trees.Refused)
	clear(e.transfers.receipts)
	e.journal.Commit, e.unsaved.journal = nil, true
}
