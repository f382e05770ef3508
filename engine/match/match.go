// Package match decides, once, which entry on the disk is which node, and brings
// the local tree up to date with a scan.
//
// The path decides first: an entry at a tracked path is that node, and so is one
// at a path that the node has just left. Only then does a file ID count, as
// evidence of a move. It reads no disk or clock, so equal input gives equal trees.
package match

import (
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/observe"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Memory is how long a path stays a node's after the node left it.
const Memory = time.Minute

// Change is something that the user did to a node.
type Change struct {
	Node core.NodeID
	Kind ChangeKind
}

// ChangeKind is what a change looks like, which decides how soon it is ready.
type ChangeKind uint8

// The kinds of change.
const (
	Written  ChangeKind = iota // new, or changed where it is
	Replaced                   // another file has taken its path
	Moved
	Gone
	Revealed // no longer ignored
)

// Options are what a match needs beside the trees and the scan.
type Options struct {
	Now   time.Time
	NewID func() core.NodeID
	// UniqueIDs means that no file gets the ID of a deleted one.
	UniqueIDs bool
	// Suspect reports whether a link or an unlistable folder that has not changed
	// since the last scan may yet be where a node has just gone.
	Suspect func(core.NodeID) bool
	// Ignored reports whether the rules now leave out the path that a node has gone from.
	Ignored func(core.NodeID) bool
}

// Match updates the local tree from a scan, and returns what changed.
func Match(t *tree.Trees, root *observe.Entry, opts Options) []Change {
	m := matcher{Options: opts, t: t, missing: map[core.NodeID]bool{}}
	m.matchChildren(t.Root, root)

	// Folders come first, since a folder that is found brings its paths with it.
	for i := 0; i < len(m.newDirs); i++ {
		if n := m.newDirs[i]; m.replacesDrive(n) {
			n.Unknown = tree.Unmounted
			m.standIns = append(m.standIns, n)
		} else if !m.byVacatedPath(n) && !m.byFileID(n) {
			m.place(m.NewID(), n)
		}
	}
	m.newFiles = slices.DeleteFunc(m.newFiles, m.byVacatedPath)
	for _, n := range slices.DeleteFunc(m.newFiles, m.byFileID) {
		m.place(m.NewID(), n)
	}
	for _, n := range m.standIns {
		m.standIn(n)
	}
	for _, id := range tree.SortedKeys(m.missing) {
		m.bury(id, nil, false)
	}
	m.holdDoubtfulDeletes()
	return m.changes
}

type matcher struct {
	Options
	t       *tree.Trees
	changes []Change
	// missing holds the nodes that are not at their path. They and all below them
	// stay in the local tree until it is clear that they are nowhere else.
	missing map[core.NodeID]bool

	newDirs, newFiles, standIns []newcomer
	doubts
}

// newcomer is an entry that is not simply the node that was at its path.
type newcomer struct {
	*observe.Entry
	at core.Place
}

func (m *matcher) matchChildren(parent core.NodeID, dir *observe.Entry) {
	if dir.Listed {
		for _, id := range m.t.LocalChildren(parent) {
			if !lists(dir, m.t.Local.Get(id).Name) {
				m.missing[id] = true
			}
		}
	}
	for i := range dir.Children {
		n := newcomer{&dir.Children[i], core.Place{Parent: parent, Name: dir.Children[i].Name}}
		id, known := m.t.LocalNamed(n.at)
		if known != nil && !n.Absent && known.Stat.Type == n.Stat.Type && n.Unknown != tree.Unmounted {
			m.place(id, n)
			continue
		}
		if known != nil {
			m.missing[id] = true
		}
		switch {
		case n.Absent:
		case n.Unknown.StandsIn():
			m.standIns = append(m.standIns, n)
		case n.Stat.Type == core.TypeDir:
			m.newDirs = append(m.newDirs, n)
		default:
			m.newFiles = append(m.newFiles, n)
		}
	}
}

func lists(dir *observe.Entry, name string) bool {
	_, found := slices.BinarySearchFunc(dir.Children, name, func(e observe.Entry, name string) int {
		return strings.Compare(e.Name, name)
	})
	return found
}

// standIn records a link, a special file or a bare mount point. If it hides a
// node, that node is unknown and keeps all that is below it.
func (m *matcher) standIn(n newcomer) {
	id, _ := m.t.LocalNamed(n.at)
	if !m.missing[id] {
		var vacated bool
		if id, vacated = m.t.Vacated(n.at); !vacated || m.t.Local.Has(id) {
			if !m.byFileID(n) {
				m.place(m.NewID(), n)
			}
			return
		}
	}
	hidden := *m.t.Last(id)
	hidden.Place, hidden.Unknown = n.at, n.Unknown
	delete(m.missing, id)
	if known := m.t.Local.Get(id); known == nil || *known != hidden {
		m.t.Local.Put(id, hidden)
		m.t.Traces.Delete(id)
		m.veils = append(m.veils, id)
	}
}

// place records that the newcomer is the node id.
func (m *matcher) place(id core.NodeID, n newcomer) {
	delete(m.missing, id)
	before, present := m.t.Last(id), m.t.Local.Has(id)
	after := tree.Local{Place: n.at, Stat: n.Stat, Unknown: n.Unknown}
	if before != nil && before.Stat == n.Stat {
		after.Manifest, after.Racy = before.Manifest, before.Racy
	}
	if !present || *before != after {
		m.t.Local.Put(id, after)
		m.noteChange(id, before, &after)
		m.noteDoubts(id, before, &after)
		if before != nil && after.Stat.Mount && !before.Stat.Mount {
			m.forgetBelow(id)
		}
		if after.Unknown == tree.Ignored {
			m.ignoreBelow(id)
		}
	}
	if after.Dir() {
		m.matchChildren(id, n.Entry)
	}
}

func (m *matcher) noteChange(id core.NodeID, before, after *tree.Local) {
	kind := Written
	switch {
	case before == nil:
	case before.Unknown.IsIgnored() && after.Unknown == tree.Known:
		kind = Revealed
	case before.Stat.ID != after.Stat.ID && !after.Dir():
		kind = Replaced
	case before.Place != after.Place:
		kind = Moved
	}
	// A bundle is saved as a file is.
	if kind == Moved && (!after.Dir() || names.IsBundle(before.Name)) {
		m.leave(id, before, nil)
	} else if trace := m.t.Traces.Get(id); trace != nil && (after.Dir() && !names.IsBundle(trace.Last.Name) || trace.Last.Place == after.Place) {
		m.t.Traces.Delete(id) // it is back
	}
	m.changes = append(m.changes, Change{id, kind})
}

// bury takes a missing node and all below it out of the local tree.
func (m *matcher) bury(id core.NodeID, heldBy []core.NodeID, ignored bool) {
	last := m.t.Local.Get(id)
	if last == nil {
		return
	}
	if ignored = ignored || last.Unknown.IsIgnored() || m.Ignored(id); ignored {
		last = asIgnored(*last)
	}
	if last.Stat.Mount {
		heldBy = []core.NodeID{id} // a drive that was unplugged takes its mount point with it
	}
	m.buried = append(m.buried, id)
	for _, child := range m.t.LocalChildren(id) {
		m.bury(child, heldBy, ignored)
	}
	m.t.Local.Delete(id)
	m.leave(id, last, heldBy)
	m.changes = append(m.changes, Change{id, Gone})
}

// maxPlacesLeft bounds the trace of a file that keeps moving.
const maxPlacesLeft = 4

func (m *matcher) leave(id core.NodeID, last *tree.Local, heldBy []core.NodeID) {
	left := []core.Place{last.Place}
	if earlier := m.t.Traces.Get(id); earlier != nil && m.Now.Sub(earlier.At) < Memory {
		left = append(left, earlier.Left[:min(len(earlier.Left), maxPlacesLeft-1)]...)
	}
	m.t.Traces.Put(id, tree.Trace{Last: *last, Left: left, At: m.Now, HeldBy: heldBy})
}

// lost reports whether a node of the local tree, or a folder above it, is missing.
func (m *matcher) lost(id core.NodeID) bool {
	for above := range m.t.LastSeen(id) {
		if m.missing[above] {
			return true
		}
	}
	return false
}

// ignoreBelow marks what a folder held when it came to be ignored, since no scan will look there.
func (m *matcher) ignoreBelow(dir core.NodeID) {
	for _, id := range m.t.LocalChildren(dir) {
		if child := m.t.Local.Get(id); !child.Unknown.IsIgnored() {
			m.t.Local.Set(id, asIgnored(*child))
			m.ignoreBelow(id)
		}
	}
}

func asIgnored(local tree.Local) *tree.Local {
	local.Unknown = tree.Ignored
	return &local
}

// forgetBelow ends what was agreed about a folder's contents, so that none counts as deleted or edited.
func (m *matcher) forgetBelow(dir core.NodeID) {
	for _, id := range m.t.LocalChildren(dir) {
		m.t.Synced.Delete(id)
		m.forgetBelow(id)
	}
}
