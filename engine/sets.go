package engine

import (
	"errors"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

// journalSuffixes name the files that SQLite keeps beside a database.
var journalSuffixes = []string{"-wal", "-journal"}

// set names files that only make sense together, by the place of the bundle or
// the database. The zero set is a node that stands alone.
type set core.Place

// setOf returns the set that a node is in here, or was in when it left.
func (e *Engine) setOf(id core.NodeID) (s set) {
	for above, local := range e.trees.LastSeen(id) {
		switch {
		case local.Dir() && names.IsBundle(local.Name):
			s = set(local.Place) // the outermost wins
		case above == id && !local.Dir():
			if database := databaseOf(local.Place); database != local.Place || len(e.journalSet(database)) > 0 {
				s = set(database)
			}
		}
	}
	return s
}

func databaseOf(place core.Place) core.Place {
	for _, suffix := range journalSuffixes {
		if name, cut := strings.CutSuffix(place.Name, suffix); cut && name != "" {
			return core.Place{Parent: place.Parent, Name: name}
		}
	}
	return place
}

// journalSet returns the other local files that form one database with a file at place.
func (e *Engine) journalSet(place core.Place) (members []core.NodeID) {
	database := databaseOf(place)
	for _, suffix := range append([]string{""}, journalSuffixes...) {
		member := core.Place{Parent: place.Parent, Name: database.Name + suffix}
		if id, local := e.trees.LocalNamed(member); local != nil && !local.Dir() && member != place {
			members = append(members, id)
		}
	}
	return members
}

func (e *Engine) withJournals(id core.NodeID) []core.NodeID {
	return append(e.journalSet(e.trees.Local.Get(id).Place), id)
}

// unreadySets returns the sets of which some part is still changing or being read.
func (e *Engine) unreadySets() map[set]bool {
	unready := map[set]bool{}
	for id := range e.trees.Settling {
		unready[e.setOf(id)] = true
	}
	for id, way := range e.transfers.nodes {
		if way == up {
			unready[e.setOf(id)] = true
		}
	}
	for id, p := range e.problems.byNode {
		if local := e.trees.Local.Get(id); local != nil && local.Unread() && (errors.Is(p.err, transfer.ErrWriter) || surprising(p.err)) {
			unready[e.setOf(id)] = true
		}
	}
	delete(unready, set{})
	return unready
}
