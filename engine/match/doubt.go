package match

import (
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// doubts are what a scan found that may have something to do with a node's going.
type doubts struct {
	veils  []core.NodeID // links and unlistable folders that are new or changed
	buried []core.NodeID
}

// noteDoubts looks at an entry that is new or has changed.
func (d *doubts) noteDoubts(id core.NodeID, before, after *tree.Local) {
	if after.Unknown == tree.Unlistable || after.Unknown.StandsIn() && (before == nil || before.Name != after.Name || before.Stat != after.Stat) {
		d.veils = append(d.veils, id)
	}
}

// holdDoubtfulDeletes ties each delete that has not gone to the server yet to
// whatever has just turned up that could be hiding the node.
func (m *matcher) holdDoubtfulDeletes() {
	gone := m.buried
	if len(m.veils) > 0 {
		gone = m.t.Traces.IDs()
	}
	if len(gone) == 0 {
		return
	}
	links := m.t.UnknownFor(tree.Link)
	for _, id := range slices.Concat(links, m.t.UnknownFor(tree.Unlistable)) {
		if m.Suspect(id) {
			m.veils = append(m.veils, id)
		}
	}
	fresh, all := m.index(m.veils), m.index(links)
	for _, id := range gone {
		if m.t.Local.Has(id) || !m.t.Synced.Has(id) {
			continue
		}
		trace := *m.t.Traces.Get(id)
		holders := append(m.mayHide(id, fresh, all), trace.HeldBy...)
		slices.SortFunc(holders, core.NodeID.Compare)
		if holders = slices.Compact(holders); !slices.Equal(holders, trace.HeldBy) {
			trace.HeldBy = holders[:min(len(holders), maxHolders)]
			m.t.Traces.Put(id, trace)
		}
	}
}

// maxHolders bounds a trace when thousands of links turn up at once.
const maxHolders = 16

// veils are entries that may hide a node, by how they are looked for.
type veils struct {
	unlistable, links []core.NodeID
	named             map[string][]core.NodeID // links, by folded name
	within            map[core.NodeID][]core.NodeID
}

func (m *matcher) index(ids []core.NodeID) veils {
	v := veils{named: map[string][]core.NodeID{}, within: map[core.NodeID][]core.NodeID{}}
	add := func(to []core.NodeID, id core.NodeID) []core.NodeID {
		return append(to[:min(len(to), maxHolders-1)], id)
	}
	for _, id := range ids {
		switch veil := m.t.Local.Get(id); {
		case veil.Unknown == tree.Unlistable:
			v.unlistable = add(v.unlistable, id)
		case veil.Unknown.StandsIn():
			key := names.Fold(veil.Name)
			v.links, v.named[key], v.within[veil.Parent] = add(v.links, id), add(v.named[key], id), add(v.within[veil.Parent], id)
		}
	}
	return v
}

// mayHide returns what could account for a node that is gone:
//
//   - a folder that can no longer be listed;
//   - itself or a folder above it, now under a name that is ignored;
//   - a new link with its name or that of a folder above it;
//   - a new link beside it whose name has its own in it;
//   - if a link was hiding it, any new link, and any older one with such a name.
func (m *matcher) mayHide(id core.NodeID, fresh, all veils) []core.NodeID {
	holders := slices.Clone(fresh.unlistable)
	var keys []string
	wasHidden := false
	for above, last := range m.t.LastSeen(id) {
		key := names.Fold(last.Name)
		keys, holders = append(keys, key), append(holders, fresh.named[key]...)
		if m.t.Local.Has(above) {
			continue
		}
		if renamed, found := m.t.LocalFile(last.Stat.ID); found && last.Dir() && m.t.Local.Get(renamed).Dir() && m.t.Local.Get(renamed).Unknown == tree.Ignored {
			holders = append(holders, renamed)
		}
		wasHidden = wasHidden || last.Unknown.StandsIn()
		for _, link := range fresh.within[last.Parent] {
			if strings.Contains(names.Fold(m.t.Local.Get(link).Name), key) {
				holders = append(holders, link)
			}
		}
	}
	if wasHidden {
		holders = append(holders, fresh.links...)
		for _, key := range keys {
			holders = append(holders, all.named[key]...)
		}
	}
	return holders
}
