package tree

import (
	"maps"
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

// RulesIn lists a local folder's own, in the order of [names.CompareRules].
func (t *Trees) RulesIn(dir core.NodeID) []core.NodeID {
	return slices.SortedFunc(maps.Keys(t.localRules[dir]), func(a, b core.NodeID) int {
		return names.CompareRules(t.Local.Get(a).Name, t.Local.Get(b).Name)
	})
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

// RulesHoldBack reports whether [Trees.RulesLostFolder] holds, and something that does not sync keeps that folder here.
func (t *Trees) RulesHoldBack(id core.NodeID) bool {
	return t.RulesLostFolder(id) && t.HoldsUnknown(t.Local.Get(id).Parent)
}
