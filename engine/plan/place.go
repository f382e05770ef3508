package plan

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

func (p planner) decidePlace(n sides) Step {
	switch {
	case n.pullsMove() && p.RulesHoldBack(n.id):
		return Step{Op: Split, Node: n.id} // these stay with what cannot follow, and the node lands anew
	case n.pullsMove() && n.local.Place != n.synced.Place:
		return p.toDisk(Step{Op: MoveLocal, Node: n.id, To: n.remote.Place, Cause: MoveUndone})
	case n.pullsMove():
		return p.toDisk(Step{Op: MoveLocal, Node: n.id, To: n.remote.Place})
	case n.pushesMove() && p.putInCloudOnly(n):
		return choose(n.id, tree.Pinned)
	case n.pushesMove():
		return p.toServer(Step{Op: MoveRemote, Node: n.id, To: n.local.Place})
	case n.synced.Place != n.remote.Place:
		return agree(n.id, n.synced.At(n.remote.Place))
	}
	return Step{Node: n.id}
}

// toDisk returns step if its place is free on this disk, or else what comes first.
func (p planner) toDisk(step Step) Step {
	id, parent := step.Node, step.To.Parent
	if step.Op == MoveLocal && p.barred(step.To) {
		return Step{Op: Split, Node: id} // to this disk that is a delete, as a move made here would be to the server
	}
	if parent != p.Root && !p.Local.Has(parent) {
		if p.Synced.Has(parent) && !p.Settling[parent] && len(p.Holders(parent)) == 0 {
			return p.bringBack(parent) // something new needs it
		}
		if p.isCloudOnly(parent) && !p.Needed[parent] {
			return Step{Op: Need, Node: parent}
		}
		return wait(id, parent, Ordinary)
	}
	if !p.vouched(parent) {
		return wait(id, nobody, Ordinary)
	}
	if blocker, inside := p.insideItself(step, p.localParent, sides.pullsMove); inside {
		if loser, found := p.moveThatClosesRing(id); found {
			undo := agree(loser.id, loser.synced.At(loser.local.Place)) // now it looks moved by the server
			undo.Cause = MoveUndone
			return undo
		}
		return wait(id, blocker, Ordinary)
	}
	if left, vacated := p.Vacated(step.To); vacated && p.Settling[left] {
		return wait(id, left, Ordinary)
	}
	for _, occupant := range p.LocalAt(step.To) {
		if occupant != id {
			return p.clearHere(p.sides(id), p.sides(occupant))
		}
	}
	return step
}

// barred reports whether a place is in an ignored folder, or is taken by something ignored.
func (p planner) barred(place core.Place) bool {
	return p.PassedOver[place.Parent] || p.IsIgnored(place.Parent) || slices.ContainsFunc(p.LocalAt(place), p.IsIgnored)
}

// clearHere deals with a local entry that has the name which the server gave to n.
func (p planner) clearHere(n, occupant sides) Step {
	switch {
	case !p.vouched(occupant.id):
		return wait(n.id, occupant.id, Ordinary)
	case occupant.pullsMove():
		return wait(n.id, occupant.id, NameHere)
	case occupant.remote == nil && occupant.synced != nil:
		// The server deleted it. A folder may need its newcomer before it is empty, or never be.
		if occupant.local.Dir() && !p.emptiesByItself(occupant.id) {
			return Step{Op: AsideLocal, Node: occupant.id}
		}
		return wait(n.id, occupant.id, Ordinary)
	case occupant.local.Unread():
		return wait(n.id, occupant.id, Ordinary)
	case n.local == nil && occupant.remote == nil && occupant.local.Manifest == n.remote.Manifest:
		return Step{Op: Adopt, Node: n.id, Other: occupant.id} // two folders, or equal files
	case n.remote.Dir && occupant.remote == nil && occupant.local.Dir():
		return Step{Op: Split, Node: n.id} // what it holds then moves into the folder that has its name
	}
	return Step{Op: AsideLocal, Node: occupant.id, Cause: Collision}
}

// emptiesByItself reports whether the server deleted all that a local folder holds.
func (p planner) emptiesByItself(dir core.NodeID) bool {
	for _, id := range p.LocalChildren(dir) {
		child := p.sides(id)
		if child.local.Unknown == tree.Ignored || child.remote != nil || !p.emptiesByItself(id) {
			return false
		}
	}
	return true
}

// toServer returns step if its place is free on the server, or else what comes first.
func (p planner) toServer(step Step) Step {
	id, parent := step.Node, step.To.Parent
	if parent != p.Root && !p.Remote.Has(parent) {
		if p.Synced.Has(parent) {
			return Step{Op: Forget, Node: parent} // deleted there, but something new needs it
		}
		return wait(id, parent, Ordinary)
	}
	if blocker, inside := p.insideItself(step, p.remoteParent, sides.pushesMove); inside {
		return wait(id, blocker, Ordinary)
	}
	if occupant, taken := p.RemoteAt(step.To); taken && occupant != id {
		return p.clearThere(id, p.sides(occupant))
	}
	return step
}

// clearThere deals with a remote node that has the name which the user gave to id.
func (p planner) clearThere(id core.NodeID, occupant sides) Step {
	switch {
	case p.isCloudOnly(occupant.id), p.PassedOver[occupant.id]:
		return p.clearHere(occupant, p.sides(id)) // it is not coming, and so makes no claim of its own
	case occupant.pushesMove():
		return wait(id, occupant.id, NameThere)
	case occupant.local != nil && !occupant.pullsMove():
		return wait(id, occupant.id, CaseTwin)
	case occupant.local == nil && occupant.synced != nil && p.vouchedGone(occupant.id) && p.outlivesFolder(occupant.id):
		return Step{Op: AsideRemote, Node: occupant.id}
	}
	return wait(id, occupant.id, Ordinary) // it will be deleted, or will claim the name here
}

func (p planner) vouchedGone(id core.NodeID) bool { return !p.Settling[id] && len(p.Holders(id)) == 0 }

// outlivesFolder reports whether anything below a remote folder is still on this disk.
func (p planner) outlivesFolder(dir core.NodeID) bool {
	for _, id := range p.RemoteChildren(dir) {
		if p.Local.Has(id) || p.outlivesFolder(id) {
			return true
		}
	}
	return false
}

func (p planner) localParent(id core.NodeID) core.NodeID  { return p.Local.Get(id).Parent }
func (p planner) remoteParent(id core.NodeID) core.NodeID { return p.Remote.Get(id).Parent }

// insideItself reports whether a move would put a folder below itself in one tree.
// The blocker is the lowest folder on the way that is due to move as well.
func (p planner) insideItself(move Step, parentOf func(core.NodeID) core.NodeID, due func(sides) bool) (blocker core.NodeID, inside bool) {
	if move.Op != MoveLocal && move.Op != MoveRemote {
		return nobody, false
	}
	for at := move.To.Parent; at != p.Root; at = parentOf(at) {
		if at == move.Node {
			return blocker, true
		}
		if blocker == nobody && due(p.sides(at)) {
			blocker = at
		}
	}
	return nobody, false
}

// moveThatClosesRing finds a move made here which, with the server's moves,
// would leave the folder id inside itself.
func (p planner) moveThatClosesRing(id core.NodeID) (loser sides, found bool) {
	seen := map[core.NodeID]bool{}
	at := id
	for at != p.Root && !seen[at] {
		seen[at] = true
		n := p.sides(at)
		if n.pushesMove() && !found {
			loser, found = n, true
		}
		if n.remote == nil || n.pushesMove() {
			at = n.local.Parent
		} else {
			at = n.remote.Parent
		}
	}
	return loser, found && at == id
}

// Queue returns a node that waits, then the one that it waits for, and so on.
func Queue(t *tree.Trees, waiting Step) []core.NodeID {
	queue, _ := planner{t}.queue(waiting)
	return queue
}

// queue also reports whether the last waits for the first.
func (p planner) queue(step Step) (ids []core.NodeID, ring bool) {
	var queue tree.Set
	queue.Add(step.Node)
	for step.Op == Wait && step.Other != nobody && queue.Add(step.Other) {
		step = p.decide(step.Other)
	}
	return queue.All(), step.Op == Wait && step.Other == queue.All()[0]
}

// pushAside breaks a ring of waits. The node in the way is due to move anyway,
// so it keeps the other name only for a moment.
func (p planner) pushAside(blocked Step) Step {
	if blocked.Cause == NameHere {
		return Step{Op: AsideLocal, Node: blocked.Other}
	}
	return Step{Op: AsideRemote, Node: blocked.Other}
}
