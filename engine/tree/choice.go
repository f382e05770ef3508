package tree

import "github.com/craft-cloud/craft-cloud/core"

// Choice says whether a node, and all below it that has no choice of its own, is kept on this disk.
type Choice uint8

// The choices. The numbers are stored.
const (
	Pinned    Choice = 1
	CloudOnly Choice = 2
	// Hollow is CloudOnly for a folder that the user has made here again. The folder itself stays.
	Hollow Choice = 3
)

// Wanted reports whether a node is to be on this disk for its own sake.
func (t *Trees) Wanted(id core.NodeID) bool {
	for found := t.Choices.Len() > 0; found; id, found = t.Above(id) {
		if choice := t.Choices.Get(id); choice != nil {
			return *choice == Pinned
		}
	}
	return true
}

// Chosen returns a node's own choice, or zero.
func (t *Trees) Chosen(id core.NodeID) Choice {
	if choice := t.Choices.Get(id); choice != nil {
		return *choice
	}
	return 0
}

// Above returns the folder that a node takes its choice from: the server's, or else this disk's.
func (t *Trees) Above(id core.NodeID) (folder core.NodeID, found bool) {
	if remote := t.Remote.Get(id); remote != nil {
		return remote.Parent, true
	}
	if local := t.Local.Get(id); local != nil {
		return local.Parent, true
	}
	return folder, false
}

// Spared reports whether a node's absence from this disk is no deletion, because
// it is cloud-only, or was ignored when it went.
func (t *Trees) Spared(id core.NodeID) bool {
	trace := t.Traces.Get(id)
	return trace != nil && trace.Last.Unknown.IsIgnored() || !t.Wanted(id)
}

// Stir puts on the agenda all that is below a folder whose choice, or whose place
// among the choices, has changed, and the cloud-only folders that may have gained
// or lost their reason to be on this disk. The remote tree must hold together.
func (t *Trees) Stir() {
	var visit func(id core.NodeID)
	visit = func(id core.NodeID) {
		for _, child := range t.RemoteChildren(id) {
			t.Agenda.Add(child)
			visit(child)
		}
	}
	for _, id := range t.stirred.Take() {
		visit(id)
		t.reweighed.Add(id)
	}
	for i := 0; i < t.reweighed.Len(); i++ {
		id := t.reweighed.All()[i]
		if folder, found := t.Above(id); found {
			t.reweighed.Add(folder)
		}
		if t.Local.Has(id) && !t.Wanted(id) {
			t.Agenda.Add(id)
		}
		for _, rules := range t.RemoteRulesIn(id) {
			if !t.Wanted(rules) {
				t.Agenda.Add(rules)
			}
		}
	}
	t.reweighed = Set{}
}

func (t *Trees) reweighAround(id core.NodeID, before, after *Local) {
	t.reweighed.Add(id)
	for _, local := range []*Local{before, after} {
		if local != nil {
			t.reweighed.Add(local.Parent)
		}
	}
}

// Unpinned lists the nodes whose own choice is not to be on this disk.
func (t *Trees) Unpinned() []core.NodeID { return SortedKeys(t.unpinned) }

func (t *Trees) choiceChanged(id core.NodeID, _, after *Choice) {
	if delete(t.unpinned, id); after != nil && *after != Pinned {
		t.unpinned[id] = struct{}{}
	}
	t.Agenda.Add(id)
	t.stirred.Add(id)
}
