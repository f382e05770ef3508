package tree

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// ruleFiles indexes the files of ignore rules by their folder, which has several after a conflict.
type ruleFiles map[core.NodeID]map[core.NodeID]struct{}

func (r ruleFiles) add(id core.NodeID, place core.Place) {
	if !names.IsRules(place.Name) {
		return
	}
	if r[place.Parent] == nil {
		r[place.Parent] = map[core.NodeID]struct{}{}
	}
	r[place.Parent][id] = struct{}{}
}

func (r ruleFiles) remove(id core.NodeID, place core.Place) {
	if delete(r[place.Parent], id); len(r[place.Parent]) == 0 {
		delete(r, place.Parent)
	}
}

// HasRules reports whether this disk has any file of ignore rules.
func (t *Trees) HasRules() bool { return len(t.localRules) > 0 }

// RuleChanges rises whenever one of them comes, goes, moves or changes.
func (t *Trees) RuleChanges() int { return t.ruleChanges }

// RuleFiles lists those on this disk.
func (t *Trees) RuleFiles() (ids []core.NodeID) {
	for _, dir := range SortedKeys(t.localRules) {
		ids = append(ids, SortedKeys(t.localRules[dir])...)
	}
	return ids
}

// RulesIn returns a local folder's own, from the last name to the first. So conflict
// copies come before their original, whose rules override theirs.
func (t *Trees) RulesIn(dir core.NodeID) (files []*Local) {
	for id := range t.localRules[dir] {
		files = append(files, t.Local.Get(id))
	}
	slices.SortFunc(files, func(a, b *Local) int { return cmp.Compare(b.Name, a.Name) })
	return files
}

// RemoteHasRules reports whether the server has any.
func (t *Trees) RemoteHasRules() bool { return len(t.remoteRules) > 0 }

// RemoteRulesIn lists a remote folder's own.
func (t *Trees) RemoteRulesIn(dir core.NodeID) []core.NodeID { return SortedKeys(t.remoteRules[dir]) }

// RulesLostFolder reports whether a node is a file of rules, in a local folder that the server does not have.
func (t *Trees) RulesLostFolder(id core.NodeID) bool {
	dir := t.Local.Get(id).Parent
	_, isRules := t.localRules[dir][id]
	return isRules && dir != t.Root && !t.Remote.Has(dir)
}
