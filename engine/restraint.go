package engine

import (
	"cmp"
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// ErrAway is how a [Remote] that takes commits without its server fails what needs that
// server. Only the files in question then wait, until [Changes.Renewed].
var ErrAway = errors.New("the server cannot be reached")

// restraint is why nothing may go up, or empty. Files are still read, since only
// that tells whether they have changed, but their bytes go nowhere.
type restraint string

func restraintOf(space api.Space) restraint {
	switch {
	case space.ReadOnly:
		return restraint(cmp.Or(space.ReadOnlyBecause, "the server is read-only for now; it syncs by itself once that ends"))
	case space.Scope == core.ScopeRead:
		return "this account may only read the space; it syncs by itself if the admin grants write"
	}
	return ""
}

func refusedAsReadOnly(err error) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.ReadOnly
}

// restrained lists the nodes with a change that may not go up.
func (e *Engine) restrained() (ids []core.NodeID) {
	if e.restraint == "" {
		return nil
	}
	for _, id := range e.trees.Agenda.All() {
		step := plan.Next(e.trees, id)
		if step.Op.OnServer() || step.Op == plan.Wait && !step.Other.IsZero() && e.madeHere(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (e *Engine) madeHere(id core.NodeID) bool {
	return e.trees.Local.Has(id) && !e.trees.Remote.Has(id)
}

// renew follows a change in what the remote can do.
func (e *Engine) renew() {
	e.inquiry.now = true
	for _, s := range e.transfers.shipments {
		s.outdated = true
	}
	for _, id := range tree.SortedKeys(e.problems.byNode) {
		if errors.Is(e.problems.byNode[id].err, ErrAway) {
			e.problems.clear(id)
			e.trees.Agenda.Add(id)
		}
	}
}
