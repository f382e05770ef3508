package engine

import (
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Withdrawal takes back what a [Remote] had accepted for one node, as its server has refused
// it. The synced tree goes back to what it was, so that the change is this disk's own again
// and is not mistaken for something that the server has undone.
type Withdrawal struct {
	Node core.NodeID `json:"node"`
	// Unmade means that only the withdrawn changes had put the node in the tree.
	Unmade bool `json:"unmade,omitzero"`
	// From is where it was, if they moved it to To.
	From core.Place `json:"from,omitzero"`
	To   core.Place `json:"to,omitzero"`
	// Bases holds, for each revision that they led to, the content that it was made from, or nil if that is unknown.
	Bases map[core.VersionID]*tree.Node `json:"bases,omitempty"`
	// Deleted is the node as it was, if they deleted it.
	Deleted *tree.Node `json:"deleted,omitempty"`
	// Refusal is set if the server objected to this node's change, and may well again.
	Refusal string `json:"refusal,omitzero"`
}

func (e *Engine) withdraw(w Withdrawal) {
	t := e.trees
	t.Synced.Set(w.Node, w.before(t.Synced.Get(w.Node), t.Local.Has(w.Node)))
	delete(e.transfers.receipts, w.Node)
	if w.Refusal != "" {
		// Each new try is accepted at first, which clears its problem. The wait must still grow.
		e.problems.byNode[w.Node] = problem{attempts: e.problems.withdrawals[w.Node]}
		e.problems.withdrawals[w.Node]++
		e.stumble(w.Node, errors.New("the server refused it: "+w.Refusal))
	}
}

// before leaves alone what has since come from others.
func (w Withdrawal) before(synced *tree.Node, onDisk bool) *tree.Node {
	switch {
	case w.Unmade, synced == nil && onDisk:
		return nil
	case synced == nil:
		return w.Deleted
	}
	place := synced.Place
	if place == w.To {
		place = w.From
	}
	base, withdrawn := w.Bases[synced.Revision]
	switch {
	case !withdrawn:
		return new(synced.At(place))
	case base == nil:
		return nil
	}
	return new(base.At(place))
}
