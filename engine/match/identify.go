package match

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/observe"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// byVacatedPath finds the node that left the newcomer's path: deleted, or moved
// aside as the backup of a slow save.
func (m *matcher) byVacatedPath(n newcomer) bool {
	id, vacated := m.t.Vacated(n.at)
	if !vacated || m.t.Traces.Get(id).Last.Stat.Type != n.Stat.Type {
		return false
	}
	// A held delete keeps its trace for longer than the path stays the node's.
	if trace := m.t.Traces.Get(id); m.Now.Sub(trace.At) > Memory && trace.Last.Stat.Size != n.Stat.Size && len(m.t.Holders(id)) > 0 {
		return false
	}
	if backup := m.t.Local.Get(id); backup != nil && !m.lost(id) {
		if backup.Parent != n.at.Parent {
			return false
		}
		m.keepAsCopy(id)
		m.t.Local.Delete(id)
	}
	m.place(id, n)
	m.t.Traces.Delete(id)
	return true
}

// keepAsCopy gives an entry, and all below it, to new nodes.
func (m *matcher) keepAsCopy(id core.NodeID) {
	copies := map[core.NodeID]core.NodeID{}
	var copyTree func(id, parent core.NodeID)
	copyTree = func(id, parent core.NodeID) {
		entry := *m.t.Local.Get(id)
		copies[id], entry.Parent = m.NewID(), parent
		m.t.Local.Put(copies[id], entry)
		m.changes = append(m.changes, Change{copies[id], Written})
		for _, child := range m.t.LocalChildren(id) {
			if !m.missing[child] {
				copyTree(child, copies[id])
			}
		}
	}
	entry := m.t.Local.Get(id)
	if copyTree(id, entry.Parent); !entry.Dir() {
		return
	}
	for _, newcomers := range [][]newcomer{m.newDirs, m.newFiles, m.standIns} {
		for i, n := range newcomers {
			newcomers[i].at.Parent = cmp.Or(copies[n.at.Parent], n.at.Parent)
		}
	}
}

// replacesDrive reports whether the newcomer stands where another volume was mounted.
func (m *matcher) replacesDrive(n newcomer) bool {
	id, vacated := m.t.Vacated(n.at)
	return vacated && m.t.Last(id).Stat.Mount && m.t.Last(id).Stat.ID != n.Stat.ID
}

// byFileID finds the node that was moved to the newcomer's path.
func (m *matcher) byFileID(n newcomer) bool {
	if n.Unknown.IsIgnored() {
		return false // an app's temporary name is not where the document now lives
	}
	id, found := m.t.LocalFile(n.Stat.ID)
	if !found || !m.lost(id) {
		if id, found = m.t.GoneFile(n.Stat.ID); !found {
			return false
		}
	}
	last := m.t.Last(id)
	if last.Stat.Type != n.Stat.Type || last.Unknown.IsIgnored() || !m.bearsOut(id, n.Entry) {
		return false
	}
	if m.place(id, n); n.Stat.Lacks&core.LacksLastingID != 0 && !n.Stat.Mount {
		m.doubtContent(id)
	}
	return true
}

// doubtContent has every file at or below a node read again, since it may be another that only looks the same.
func (m *matcher) doubtContent(id core.NodeID) {
	if local := *m.t.Local.Get(id); !local.Manifest.IsZero() {
		local.Manifest, local.Racy = core.BlobID{}, false
		m.t.Local.Put(id, local)
	}
	for _, child := range m.t.LocalChildren(id) {
		m.doubtContent(child)
	}
}

// bearsOut reports whether an entry with a node's file ID is enough like it, for a disk whose IDs may mislead.
func (m *matcher) bearsOut(id core.NodeID, entry *observe.Entry) bool {
	last, lasting := m.t.Last(id), entry.Stat.Lacks&core.LacksLastingID == 0
	if !last.Dir() {
		return lasting && m.UniqueIDs || tree.SameBytes(last.Stat, entry.Stat)
	}
	return lasting || entry.Stat.Mount || slices.ContainsFunc(entry.Children, func(child observe.Entry) bool {
		place := core.Place{Parent: id, Name: child.Name}
		had, local := m.t.LocalNamed(place)
		if local == nil {
			had, _ = m.t.Vacated(place)
		}
		return m.t.Last(had) != nil && m.t.Last(had).Stat.Type == child.Stat.Type && m.bearsOut(had, &child)
	})
}
