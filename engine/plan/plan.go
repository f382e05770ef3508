// Package plan decides what to do next for a node, given the three trees.
//
// It reads no disk, network or clock, so equal trees give equal steps. Content
// and place are decided apart, and unknown is never read as deleted. A step is
// valid for the trees that it was made from, whatever order nodes are asked in;
// [Record] says what it does to them. Asking again after each step leads to trees
// that agree.
package plan

import (
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Next returns the next step for a node.
func Next(t *tree.Trees, id core.NodeID) Step {
	p := planner{t}
	step := p.decide(id)
	if step.Op == Wait && (step.Cause == NameHere || step.Cause == NameThere) {
		if _, ring := p.queue(step); ring {
			return p.pushAside(step)
		}
	}
	return step
}

type planner struct{ *tree.Trees }

// sides are one node's entries in the three trees. Any may be nil.
type sides struct {
	id             core.NodeID
	local          *tree.Local
	synced, remote *tree.Node
}

func (p planner) sides(id core.NodeID) sides {
	return sides{id, p.Local.Get(id), p.Synced.Get(id), p.Remote.Get(id)}
}

func (n sides) agreed() bool {
	if n.local == nil || n.synced == nil || n.remote == nil {
		return n.local == nil && n.synced == nil && n.remote == nil
	}
	return *n.synced == *n.remote && n.local.Place == n.synced.Place && n.local.Content(n.synced) == n.synced.Content
}

// pullsMove reports whether the server moved the node and this disk has yet to follow.
// If both sides moved it, the server's move stands.
func (n sides) pullsMove() bool {
	return n.local != nil && n.remote != nil && n.local.Place != n.remote.Place &&
		(n.synced == nil || n.synced.Place != n.remote.Place)
}

// pushesMove reports whether the node was moved here, and only here.
func (n sides) pushesMove() bool {
	return n.local != nil && n.remote != nil && n.local.Place != n.remote.Place && !n.pullsMove()
}

func (p planner) decide(id core.NodeID) Step {
	n := p.sides(id)
	switch {
	case n.agreed() && (n.local == nil || p.Wanted(id)):
		return Step{Node: id}
	case (n.pullsMove() || n.pushesMove()) && n.local.Unknown.IsIgnored():
		return Step{Op: Detach, Node: id} // what is ignored stays as it is, and the node may be due at its own place
	case p.Settling[id], n.local != nil && n.local.Unknown != tree.Known:
		return wait(id, nobody, Unsure)
	case n.local != nil && !p.vouched(n.local.Parent):
		return wait(id, nobody, Ordinary)
	case n.local == nil && n.synced != nil && (n.remote == nil || p.Spared(id)):
		return Step{Op: Forget, Node: id}
	case n.remote != nil && !p.Wanted(id):
		if step, decided := p.decideCloudOnly(n); decided {
			return step
		}
	}
	if step, contested := p.decideDatabase(n); contested {
		return step
	}
	switch {
	case n.synced == nil && n.remote == nil:
		return p.madeHere(n)
	case n.synced == nil && n.local == nil:
		return p.madeThere(n)
	case n.synced == nil:
		return madeOnBothSides(n)
	case n.remote == nil:
		return p.deletedThere(n)
	case n.local == nil:
		return p.deletedHere(n)
	}
	place, content := p.decidePlace(n), p.decideContent(n)
	// A conflict copy goes beside the node, so it lets the place go first.
	if place.Op == None || place.Op == Wait && content.Op != None && content.Op != Wait {
		return content
	}
	return place
}

// vouched reports whether the scan vouches for a local entry and all above it.
func (p planner) vouched(id core.NodeID) bool {
	for above, local := range p.LastSeen(id) {
		if local.Unknown != tree.Known || p.Settling[above] {
			return false
		}
	}
	return true
}

func (p planner) madeHere(n sides) Step {
	if p.putInCloudOnly(n) {
		return choose(n.id, tree.Pinned)
	}
	if n.local.Unread() {
		return Step{Op: Read, Node: n.id}
	}
	if n.local.Dir() && p.holdsOnlyIgnored(n.id) {
		return wait(n.id, nobody, Ordinary)
	}
	return p.toServer(Step{Op: MakeRemote, Node: n.id, To: n.local.Place})
}

// holdsOnlyIgnored reports whether a local folder has entries and none that would sync.
func (p planner) holdsOnlyIgnored(dir core.NodeID) bool {
	children := p.LocalChildren(dir)
	for _, id := range children {
		if child := p.Local.Get(id); !child.Unknown.IsIgnored() && (p.Remote.Has(id) || !p.holdsOnlyIgnored(id)) {
			return false
		}
	}
	return len(children) > 0
}

func (p planner) madeThere(n sides) Step {
	if n.remote.Dir {
		return p.toDisk(Step{Op: MakeLocal, Node: n.id, To: n.remote.Place})
	}
	return p.toDisk(Step{Op: Land, Node: n.id, To: n.remote.Place})
}

// madeOnBothSides handles a node with no common past, as after a reconcile.
// The server's place stands, and different contents are both kept.
func madeOnBothSides(n sides) Step {
	switch {
	case n.local.Unread():
		return Step{Op: Read, Node: n.id}
	case n.local.Manifest != n.remote.Manifest:
		return Step{Op: Detach, Node: n.id}
	}
	base := n.remote.At(n.local.Place)
	base.Exec = n.local.Content(n.remote).Exec
	return agree(n.id, base)
}

func (p planner) deletedThere(n sides) Step {
	switch {
	case n.local.Dir() && !p.HoldsOnlyLitter(n.id):
		return wait(n.id, nobody, Ordinary) // what it holds will go, or will bring it back
	case n.local.Unread():
		return Step{Op: Read, Node: n.id}
	case !n.local.Dir() && (n.local.Content(n.synced) != n.synced.Content || n.local.Place != n.synced.Place):
		return Step{Op: Forget, Node: n.id} // work done here wins over the delete
	case p.RulesLostFolder(n.id) && !p.Synced.Has(n.local.Parent):
		return Step{Op: Forget, Node: n.id} // they come back with their folder
	case p.RulesLostFolder(n.id) && p.holdsMoreThanRules(n.local.Parent):
		return wait(n.id, nobody, Ordinary)
	case n.local.Racy:
		return wait(n.id, nobody, Unsure)
	}
	return Step{Op: RemoveLocal, Node: n.id}
}

func (p planner) deletedHere(n sides) Step {
	switch {
	case len(p.Holders(n.id)) > 0:
		return wait(n.id, nobody, Doubtful)
	case n.remote.Content != n.synced.Content:
		return Step{Op: Forget, Node: n.id} // their edit wins over the delete
	case p.followedUnrecorded(n):
		return Step{Op: Forget, Node: n.id}
	case p.rescued(n):
		// What it holds comes first, while this still shows that it was moved.
		for _, id := range p.RemoteChildren(n.id) {
			if p.Synced.Has(id) && !p.Local.Has(id) {
				return wait(n.id, nobody, Ordinary)
			}
		}
		return Step{Op: Forget, Node: n.id}
	case *n.remote != *n.synced:
		return agree(n.id, *n.remote)
	case p.goesWithSettlingFolder(n.id):
		return wait(n.id, nobody, Ordinary)
	case !p.RemoteIsEmpty(n.id):
		return p.outlivedByUnseen(n.id)
	case p.rulesGoWithFolder(n.id) && p.serverHasMoreThanRules(n.remote.Parent):
		return wait(n.id, nobody, Ordinary)
	}
	return Step{Op: DeleteRemote, Node: n.id}
}

// followedUnrecorded reports whether a new entry just like a node that is gone stands where the server has that node.
// That is all a move leaves of itself after a crash, if the disk's IDs do not last or the new name is ignored.
func (p planner) followedUnrecorded(n sides) bool {
	last := p.Last(n.id)
	if last == nil || last.Stat.Lacks&core.LacksLastingID == 0 && n.remote.Place == n.synced.Place {
		return false // there was no move to follow, but for a folder's, which its ID shows
	}
	other, local := p.LocalAtPath(p.RemotePath(n.id))
	return local != nil && !p.Synced.Has(other) && tree.SameBytes(last.Stat, local.Stat)
}

// goesWithSettlingFolder reports whether a folder above a deleted node has vanished too
// lately to act on. They go up together, so that the trash knows what went with the folder.
func (p planner) goesWithSettlingFolder(id core.NodeID) bool {
	for above := range p.LastSeen(id) {
		if p.Settling[above] && !p.Local.Has(above) {
			return true
		}
	}
	return false
}

// rescued reports whether a node that went with its folder here had been moved
// out of that folder elsewhere, by itself or within another.
func (p planner) rescued(n sides) bool {
	deleted := func(id core.NodeID) bool { return id != p.Root && !p.Local.Has(id) }
	for n.local == nil && n.synced != nil && n.remote != nil {
		if to := n.remote.Parent; !deleted(to) || !p.Synced.Has(to) {
			return to != n.synced.Parent && deleted(n.synced.Parent)
		}
		n = p.sides(n.remote.Parent)
	}
	return false
}

func (p planner) decideContent(n sides) Step {
	local, synced, remote := n.local.Content(n.synced), n.synced.Content, n.remote.Content
	refusedAt, refused := p.Refused[n.id]
	switch caughtUp := n.remote.At(n.synced.Place); {
	case (remote == synced || remote == local) && caughtUp != *n.synced:
		return agree(n.id, caughtUp)
	case n.local.Unread():
		return Step{Op: Read, Node: n.id}
	case local == remote:
		return Step{Node: n.id}
	// An edit wins over a change of the exec bit alone.
	case remote != synced && remote.Manifest == synced.Manifest && local.Manifest != synced.Manifest:
		return agree(n.id, caughtUp)
	case local != synced && local.Manifest == synced.Manifest && remote.Manifest != synced.Manifest:
		base := *n.synced
		base.Exec = local.Exec
		return agree(n.id, base)
	case local == synced && n.local.Racy:
		return wait(n.id, nobody, Ordinary)
	case local == synced:
		return Step{Op: Land, Node: n.id, To: n.local.Place}
	case remote != synced && refused && refusedAt == n.synced.Revision:
		return Step{Op: Detach, Node: n.id}
	}
	// Even if both changed it: whether the two can be merged is the server's to say.
	return Step{Op: UpdateRemote, Node: n.id}
}
