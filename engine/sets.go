package engine

import (
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

// set names files that only make sense together, by the place of the bundle or
// the database. They go up in one commit, and land once all are downloaded.
// The zero set is a node that stands alone.
type set core.Place

// setOf returns the set that a node is in here, was in when it left, or is coming to.
func (e *Engine) setOf(id core.NodeID) (s set) {
	t := e.trees
	var place core.Place
	dir := true
	if local := t.Last(id); local != nil {
		place, dir = local.Place, local.Dir()
	} else if remote := t.Remote.Get(id); remote != nil {
		place, dir = remote.Place, remote.Dir
	}
	if dir && names.IsBundle(place.Name) {
		s = set(place)
	} else if !dir && e.inDatabase(place) {
		s = set{Parent: place.Parent, Name: names.Database(place.Name)}
	}
	for _, folder := range t.LastSeen(place.Parent) {
		if names.IsBundle(folder.Name) {
			s = set(folder.Place) // the outermost wins
		}
	}
	return s
}

// inDatabase reports whether a file at place is a journal, or has one on either side.
func (e *Engine) inDatabase(place core.Place) bool {
	t := e.trees
	if names.Database(place.Name) != place.Name {
		return true
	}
	if !t.HasJournals() {
		return false
	}
	for _, suffix := range names.DatabaseSuffixes[1:] {
		journal := core.Place{Parent: place.Parent, Name: place.Name + suffix}
		if _, there := t.RemoteAt(journal); there || len(t.LocalAt(journal)) > 0 {
			return true
		}
	}
	return false
}

// otherParts returns the other local files that form one database with a file at place.
func (e *Engine) otherParts(place core.Place) (parts []core.NodeID) {
	if !e.inDatabase(place) {
		return nil
	}
	for _, suffix := range names.DatabaseSuffixes {
		part := core.Place{Parent: place.Parent, Name: names.Database(place.Name) + suffix}
		if id, local := e.trees.LocalNamed(part); local != nil && !local.Dir() && part != place {
			parts = append(parts, id)
		}
	}
	return parts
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

// arrivingSets returns the sets of which some part has yet to be downloaded.
func (e *Engine) arrivingSets() map[set]bool {
	arriving := map[set]bool{}
	for id, way := range e.transfers.nodes {
		if way == down {
			arriving[e.setOf(id)] = true
		}
	}
	for id := range e.problems.byNode {
		if plan.Next(e.trees, id).Op == plan.Land && !e.downloaded(id) {
			arriving[e.setOf(id)] = true
		}
	}
	delete(arriving, set{})
	return arriving
}

// takeJournalsAlong gives the journals of a database that was set aside its new name.
func (e *Engine) takeJournalsAlong(from, to core.Place) {
	for _, suffix := range names.DatabaseSuffixes[1:] {
		id, local := e.trees.LocalNamed(core.Place{Parent: from.Parent, Name: from.Name + suffix})
		place := core.Place{Parent: to.Parent, Name: to.Name + suffix}
		if local != nil && !local.Dir() && names.Check(place.Name) == nil {
			e.take(id, plan.Step{Op: plan.AsideLocal, Node: id, To: place, Cause: plan.Collision})
		}
	}
}

// vouchForDatabase returns a new version of a database that has not changed while
// its journal has. With it, the commit fails if the database changed elsewhere.
func (e *Engine) vouchForDatabase(in set, ops []drafted) (plan.Step, bool) {
	t := e.trees
	id, local := t.LocalNamed(core.Place(in))
	if local == nil || local.Dir() || len(ops) == 0 || plan.Next(t, id).Op != plan.None {
		return plan.Step{}, false
	}
	written := false
	for _, op := range ops {
		if op.Node == id {
			return plan.Step{}, false
		}
		written = written || op.Size > 0
	}
	return plan.Step{Op: plan.UpdateRemote, Node: id}, written
}
