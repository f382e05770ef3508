package plan

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// A file of ignore rules is the last thing to leave a deleted folder, on either side, and stays
// if the folder does. Otherwise what it leaves out would go up, from any machine that has some.

// holdsMoreThanRules reports whether a local folder that the server has lost must keep its rules.
func (p planner) holdsMoreThanRules(dir core.NodeID) bool {
	return p.AnyLocalChild(dir, func(id core.NodeID) bool { return p.Local.Get(id).Unknown != tree.Litter && !p.RulesLostFolder(id) })
}

// rulesGoWithFolder reports whether a node is a file of rules that was deleted here along with its folder.
func (p planner) rulesGoWithFolder(id core.NodeID) bool {
	deleted := func(id core.NodeID) bool { return !p.Local.Has(id) && p.Synced.Has(id) }
	dir := p.Remote.Get(id).Parent
	return deleted(id) && deleted(dir) && slices.Contains(p.RemoteRulesIn(dir), id)
}

// serverHasMoreThanRules reports whether a folder that was deleted here may yet outlive that.
func (p planner) serverHasMoreThanRules(dir core.NodeID) bool {
	return p.AnyRemoteChild(dir, func(id core.NodeID) bool { return !p.rulesGoWithFolder(id) })
}

// bringBack undoes the delete of a folder here, and first that of its rules.
func (p planner) bringBack(dir core.NodeID) Step {
	for _, id := range p.RemoteRulesIn(dir) {
		if p.rulesGoWithFolder(id) && p.vouchedGone(id) {
			return Step{Op: Forget, Node: id}
		}
	}
	return Step{Op: Forget, Node: dir}
}
