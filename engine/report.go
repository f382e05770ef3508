package engine

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io/fs"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Report is what the user should know of a folder.
type Report struct {
	Files int `json:"files"` // synced
	// Unsent counts the files whose content is not on the server yet, but not those in a folder that is skipped whole.
	Unsent int `json:"unsent"`
	// Unseen means that a part of the folder has yet to be looked at, and may hold more.
	Unseen    bool        `json:"unseen,omitzero"`
	CloudOnly []core.Path `json:"cloud_only"`
	Skipped   []Skip      `json:"skipped"`
	Conflicts []Conflict  `json:"conflicts"`
	// PendingDeletes wait because there are so many.
	PendingDeletes *DeleteSet `json:"pending_deletes"`
	// HeldDeletes wait because the files may only be out of sight.
	HeldDeletes *DeleteSet `json:"held_deletes"`
	Burst       *Burst     `json:"burst,omitempty"`
	// StorageFull means that no new content goes up, as the account has no room on the server.
	StorageFull bool `json:"storage_full,omitzero"`
}

// Skip is something that is not synced, with why and what to do.
type Skip struct {
	Path   core.Path `json:"path"`
	Reason string    `json:"reason"`
}

// DeleteSet is deletions that wait to be approved under the name Set.
type DeleteSet struct {
	Set   string      `json:"set"`
	Paths []core.Path `json:"paths"`
	// Behind lists what may be hiding held deletes.
	Behind []core.Path `json:"behind,omitempty"`
}

// Report describes the folder as of the last round. Its cost follows what it lists.
func (e *Engine) Report() Report {
	t := e.trees
	r := Report{
		Files: t.SyncedFiles(), Unsent: t.UnsentFiles(), CloudOnly: e.cloudOnly(), Skipped: e.skipped(), Conflicts: e.conflictCopies(),
		Unseen: !e.scope.IsEmpty(), Burst: e.journal.Burst, StorageFull: e.allowance.full(),
	}
	if ids := t.Guarded.IDs(); len(ids) > 0 {
		r.PendingDeletes = &DeleteSet{Set: e.setName(ids), Paths: e.paths(ids)}
	}
	if ids := e.heldDeletes(); len(ids) > 0 {
		var holders tree.Set
		for _, id := range ids {
			for _, holder := range t.Holders(id) {
				holders.Add(holder)
			}
		}
		r.HeldDeletes = &DeleteSet{Set: e.setName(ids), Paths: e.paths(ids), Behind: e.paths(holders.All())}
	}
	return r
}

func (e *Engine) heldDeletes() []core.NodeID {
	return slices.DeleteFunc(e.trees.Traces.IDs(), func(id core.NodeID) bool {
		return len(e.trees.Holders(id)) == 0 || !e.trees.Remote.Has(id)
	})
}

func (e *Engine) paths(ids []core.NodeID) []core.Path {
	paths := make([]core.Path, len(ids))
	for i, id := range ids {
		paths[i] = e.trees.ShownPath(id)
	}
	slices.Sort(paths)
	return paths
}

// setName is short, and changes with any of the nodes or their paths.
func (e *Engine) setName(ids []core.NodeID) string {
	var listing []byte
	for _, id := range ids {
		listing = append(append(append(listing, id[:]...), e.trees.ShownPath(id)...), 0)
	}
	sum := core.HashBlob(listing)
	return hex.EncodeToString(sum[:5])
}

var unknownReasons = []struct {
	reason tree.Reason
	text   string
}{
	{tree.BadName, ""},
	{tree.TooBig, "is over 256 GiB, the largest file that syncs; split it"},
	{tree.TooDeep, "is more than 256 folders deep; move it higher up"},
	{tree.Link, "is a link, and links are never followed; put the real file or folder here to sync it"},
	{tree.Special, "is a pipe, socket or device, which cannot be synced"},
	{tree.Unlistable, "is a folder that cannot be read, so nothing in it is changed or deleted; check its permissions"},
	{tree.Unmounted, "had a drive mounted on it that is not there now; mount that drive again, or rename this folder if it is gone for good"},
}

func (e *Engine) skipReasons() map[core.NodeID]string {
	t := e.trees
	reasons := e.shortages()
	for _, id := range t.Agenda.All() {
		switch step := plan.Next(t, id); {
		case step.Op != plan.Wait:
		case step.Cause == plan.CaseTwin:
			reasons[id] = "differs only by case from a name beside it, which Windows and macOS cannot tell apart; rename it"
		case t.IsIgnored(step.Other):
			reasons[id] = "is on the server, and something else of that name is ignored here; rename that, and it comes"
		case t.Guarded.Len()+len(e.parked) > 0 && t.Local.Has(id) && t.Synced.Has(step.Other) && !t.Local.Has(step.Other) && !t.Settling[step.Other]:
			reasons[id] = "has the name of something whose deletion waits; approve that, or rename this"
		}
	}
	for _, id := range e.restrained() {
		reasons[id] = "has a change that stays on this disk, since " + string(e.restraint)
	}
	for id, since := range e.readiness.firstChange.byNode {
		if t.Local.Has(id) && e.Now().Sub(*since) > 2*settleWindow {
			reasons[id] = explain(transfer.ErrChanged)
		}
	}
	for id, p := range e.problems.byNode {
		reasons[id] = explain(p.err)
	}
	for _, unknown := range unknownReasons {
		for _, id := range t.UnknownFor(unknown.reason) {
			if reasons[id] = unknown.text; unknown.reason == tree.BadName {
				reasons[id] = names.Check(t.Local.Get(id).Name).Error()
			}
		}
	}
	for _, id := range t.RuleFiles() {
		if fault := e.ignoring.book.FaultOf(t, id); fault != "" {
			reasons[id] = fault
		}
	}
	return reasons
}

func (e *Engine) skipped() []Skip {
	skips := []Skip{}
	for id, reason := range e.skipReasons() {
		skips = append(skips, Skip{e.trees.ShownPath(id), reason})
	}
	slices.SortFunc(skips, func(a, b Skip) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Reason, b.Reason)) })
	return skips
}

// explain says what a failed step means to the user.
func explain(err error) string {
	switch {
	case errors.Is(err, transfer.ErrWriter), errors.Is(err, core.ErrInUse):
		return "is in use by another program; it syncs once that program closes it"
	case surprising(err):
		return "keeps changing; it syncs once it is still"
	case errors.Is(err, fs.ErrPermission):
		return "cannot be read or changed here; check its permissions and its folder's"
	case errors.Is(err, core.ErrNoSpace):
		return "does not fit on this disk; free some space and it goes on by itself"
	case errors.Is(err, ErrAway):
		return "needs the server, which cannot be reached; it goes on by itself once that is back"
	case errors.Is(err, errNotWholeThere):
		return "stays on this disk, since the server cannot confirm that it has all of it; ask the admin to run `verify`"
	case errors.Is(err, errReadOnly):
		return "is read-only here, so it is not replaced or removed; clear that to let the change in"
	}
	return "could not be synced, and will be tried again: " + err.Error()
}
