package engine

import (
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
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

// unreadySets returns the sets of which some part cannot go up yet.
func (e *Engine) unreadySets() map[set]bool {
	t := e.trees
	ids := slices.Concat(slices.Collect(maps.Keys(t.Settling)), t.Guarded.IDs(), e.heldDeletes())
	for id, way := range e.transfers.nodes {
		if way == up {
			ids = append(ids, id)
		}
	}
	for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(e.problems.byNode)), maps.Keys(e.allowance.unread)) {
		if local := t.Local.Get(id); local != nil && local.Unread() {
			ids = append(ids, id)
		}
	}
	return e.setsOf(ids)
}

// arrivingSets returns the sets of which some part cannot land yet.
func (e *Engine) arrivingSets() map[set]bool {
	var ids []core.NodeID
	for id, way := range e.guard.doomed {
		if way == down && e.trees.Guarded.Has(id) {
			ids = append(ids, id)
		}
	}
	for id, way := range e.transfers.nodes {
		if way == down {
			ids = append(ids, id)
		}
	}
	for _, a := range e.transfers.arrivals {
		if a.running > 0 && plan.Next(e.trees, a.Node).Op == plan.Land {
			ids = append(ids, a.Node)
		}
	}
	for id := range e.problems.byNode {
		if e.problems.retry.has(id) && e.dependsOnOthers(plan.Next(e.trees, id)) {
			ids = append(ids, id)
		}
	}
	return e.setsOf(ids)
}

// stayingSets returns the sets of which some part cannot leave this disk yet.
func (e *Engine) stayingSets() map[set]bool {
	var ids []core.NodeID
	for id, way := range e.transfers.nodes {
		if way == inquiring {
			ids = append(ids, id)
		}
	}
	for _, id := range slices.AppendSeq(slices.Clone(e.trees.Agenda.All()), maps.Keys(e.problems.byNode)) {
		if plan.Next(e.trees, id).Op.OnServer() {
			ids = append(ids, id)
		}
	}
	for _, unknown := range unknownReasons {
		ids = append(ids, e.trees.UnknownFor(unknown.reason)...)
	}
	ids = slices.AppendSeq(ids, maps.Keys(e.readiness.recheck.at.byNode))
	sets := e.unreadySets()
	maps.Copy(sets, e.setsOf(ids))
	return sets
}

func (e *Engine) setsOf(ids []core.NodeID) map[set]bool {
	sets := map[set]bool{}
	for _, id := range ids {
		sets[e.setOf(id)] = true
	}
	delete(sets, set{})
	return sets
}

// takeJournalsAlong renames the journals that only this disk has, after their database.
func (e *Engine) takeJournalsAlong(database *tree.Local, moved plan.Step) {
	for _, step := range e.journalMoves(database, moved) {
		e.take(step.Node, step)
	}
}

func (e *Engine) journalMoves(database *tree.Local, moved plan.Step) (steps []plan.Step) {
	if database.Dir() || !names.MayBeDatabase(database.Stat.Size) || !e.trees.HasJournals() {
		return nil
	}
	for _, suffix := range names.DatabaseSuffixes[1:] {
		id, local := e.trees.LocalNamed(core.Place{Parent: database.Parent, Name: database.Name + suffix})
		to := core.Place{Parent: moved.To.Parent, Name: moved.To.Name + suffix}
		follows := moved.Cause == plan.Collision || !e.trees.Remote.Has(id)
		if local != nil && !local.Dir() && local.Unknown == tree.Known && follows && id != moved.Node && names.Check(to.Name) == nil && len(e.trees.LocalAt(to)) == 0 {
			steps = append(steps, plan.Step{Op: plan.AsideLocal, Node: id, To: to, Cause: moved.Cause})
		}
	}
	return steps
}

// vouchForDatabase returns a new version of a database that has not changed while
// its journal has. With it, the commit fails if the database changed elsewhere.
func (e *Engine) vouchForDatabase(in set, ops []drafted) (plan.Step, bool) {
	t := e.trees
	id, local := t.LocalNamed(core.Place(in))
	if local == nil || local.Dir() || !names.MayBeDatabase(local.Stat.Size) || len(ops) == 0 || plan.Next(t, id).Op != plan.None {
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
