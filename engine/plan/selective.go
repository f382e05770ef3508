package plan

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// decideCloudOnly takes a node that the server has, and that is not wanted here, off
// this disk. Until it can, the node syncs like any other.
func (p planner) decideCloudOnly(n sides) (step Step, decided bool) {
	switch {
	case n.local == nil:
		return Step{Node: n.id}, !p.Needed[n.id] && !p.rulesApply(n)
	case n.synced == nil, n.local.Place != n.synced.Place, n.local.Content(n.synced) != n.synced.Content:
		return Step{}, false
	case n.local.Dir() && p.folderStays(n.id, nil), p.rulesApply(n):
		return Step{Node: n.id}, n.agreed()
	case n.local.Racy:
		return wait(n.id, nobody, Unsure), true
	}
	return Step{Op: Evict, Node: n.id}, true
}

// rulesApply reports whether a node holds the ignore rules of a folder that stays
// on this disk. Without them, what they leave out would go up.
func (p planner) rulesApply(n sides) bool {
	folder := n.remote.Parent
	if !names.IsRules(n.remote.Name) || n.remote.Dir {
		return false
	}
	unwanted := slices.DeleteFunc(p.RemoteRulesIn(folder), p.Wanted)
	return folder == p.Root || p.Local.Has(folder) && p.folderStays(folder, unwanted)
}

// folderStays reports whether a local folder has a reason to be here, other than some nodes in it.
func (p planner) folderStays(dir core.NodeID, besides []core.NodeID) bool {
	holds := func(id core.NodeID) bool {
		return !slices.Contains(besides, id) && p.Local.Get(id).Unknown != tree.Litter
	}
	return p.Wanted(dir) || p.Chosen(dir) == tree.Hollow || p.Local.Get(dir).Stat.Mount ||
		p.AnyLocalChild(dir, holds) || p.leadsSomewhere(dir, besides)
}

// leadsSomewhere reports whether anything below a remote folder is on this disk, or is to be.
func (p planner) leadsSomewhere(dir core.NodeID, besides []core.NodeID) bool {
	return p.AnyRemoteChild(dir, func(id core.NodeID) bool {
		local := p.Local.Get(id)
		here := local != nil && local.Unknown != tree.Litter
		return !slices.Contains(besides, id) && (here || p.Needed[id] || p.Chosen(id) == tree.Pinned || p.leadsSomewhere(id, nil))
	})
}

// isCloudOnly reports whether the server alone has a node, and is meant to.
func (p planner) isCloudOnly(id core.NodeID) bool {
	return !p.Local.Has(id) && !p.Synced.Has(id) && p.Remote.Has(id) && !p.Wanted(id)
}

// putInCloudOnly reports whether the user has put a node into a cloud-only folder.
// It is then pinned, so that work does not vanish as it is saved.
func (p planner) putInCloudOnly(n sides) bool {
	return !p.Wanted(n.local.Parent) && !p.Choices.Has(n.id) && (n.remote == nil || p.Wanted(n.id))
}

func choose(id core.NodeID, choice tree.Choice) Step {
	return Step{Op: Choose, Node: id, Choice: choice}
}

// outlivedByUnseen settles a folder that was deleted here, while the server has
// things in it that this disk never showed. They are not deleted with it.
func (p planner) outlivedByUnseen(dir core.NodeID) Step {
	holds := func(test func(core.NodeID) bool) bool {
		return p.AnyRemoteChild(dir, func(id core.NodeID) bool { return test(id) && !p.rulesGoWithFolder(id) })
	}
	switch {
	case holds(p.Local.Has), holds(p.Synced.Has), !p.serverHasMoreThanRules(dir):
		return wait(dir, nobody, Ordinary)
	case holds(p.Wanted):
		return p.bringBack(dir)
	}
	return choose(dir, tree.CloudOnly)
}

// inheritChoice keeps what the user has made here on this disk, when it turns out to be a cloud-only node.
func inheritChoice(t *tree.Trees, id, local core.NodeID) {
	leaving := t.Chosen(local) == tree.CloudOnly
	switch t.Choices.Delete(local); {
	case leaving:
		t.Choices.Put(id, tree.CloudOnly)
	case t.Wanted(id):
	case t.Remote.Get(id).Dir:
		t.Choices.Put(id, tree.Hollow)
	default:
		t.Choices.Put(id, tree.Pinned)
	}
}
