package match

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// holdDoubtfulDeletes ties each delete that has not gone to the server yet to
// whatever has just turned up that could be hiding the node: a folder that
// cannot be listed, or a link named like the node or a folder above it.
func (m *matcher) holdDoubtfulDeletes() {
	if len(m.veils) == 0 {
		return
	}
	var unlistable []core.NodeID
	links := map[string][]core.NodeID{}
	for _, id := range m.veils {
		if veil := m.t.Local.Get(id); veil.Unknown == tree.Unlistable {
			unlistable = append(unlistable, id)
		} else {
			key := names.Fold(veil.Name)
			links[key] = append(links[key], id)
		}
	}
	for _, id := range m.t.Traces.IDs() {
		if m.t.Local.Has(id) || !m.t.Synced.Has(id) {
			continue
		}
		holders := slices.Clone(unlistable)
		for _, local := range m.t.LastSeen(id) {
			holders = append(holders, links[names.Fold(local.Name)]...)
		}
		if len(holders) > 0 {
			trace := *m.t.Traces.Get(id)
			holders = append(holders, trace.HeldBy...)
			slices.SortFunc(holders, core.NodeID.Compare)
			trace.HeldBy = slices.Compact(holders)
			m.t.Traces.Put(id, trace)
		}
	}
}
