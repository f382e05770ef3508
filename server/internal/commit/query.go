package commit

import (
	"maps"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// Query names what must be read to judge ops, as far as they alone can tell.
func Query(ops []api.Op) core.TreeQuery {
	var query core.TreeQuery
	for _, op := range ops {
		query.Nodes = append(query.Nodes, op.Node)
		if setsPlace(op) {
			query.Nodes = append(query.Nodes, op.To.Parent)
			query.Slots = append(query.Slots, SlotOf(op.To))
		}
		if setsVersion(op) {
			query.Versions = append(query.Versions, op.Version.ID)
		}
		if op.Kind == api.OpDelete {
			query.Folders = append(query.Folders, op.Node)
		}
	}
	return core.TreeQuery{
		Nodes:    distinct(query.Nodes),
		Slots:    distinct(query.Slots),
		Folders:  distinct(query.Folders),
		Versions: distinct(query.Versions),
	}
}

// Widen adds to query the old place of each deleted node in its answer, since that
// node may have to come back. It reports whether the query must be read again.
func Widen(query *core.TreeQuery, view core.TreeView) bool {
	asked := len(query.Slots)
	for _, n := range view.Nodes {
		if n.Deleted {
			query.Slots = append(query.Slots, storedSlot(n))
		}
	}
	query.Slots = distinct(query.Slots)
	return len(query.Slots) > asked
}

// Merge adds to a view another that was read at the same head. [Decide] minds no repeats.
func Merge(view *core.TreeView, more core.TreeView) {
	view.Nodes, view.Versions = append(view.Nodes, more.Nodes...), append(view.Versions, more.Versions...)
	if view.Children == nil {
		view.Children = map[core.NodeID]int{}
	}
	maps.Copy(view.Children, more.Children)
}

// Manifests lists those that the new versions in ops name.
func Manifests(ops []api.Op) []core.BlobID {
	var ids []core.BlobID
	for _, op := range ops {
		if setsVersion(op) {
			ids = append(ids, op.Version.Manifest)
		}
	}
	return distinct(ids)
}

// SlotOf returns the slot that a node at a place takes.
func SlotOf(place core.Place) core.Slot {
	return core.Slot{Parent: place.Parent, Key: names.Fold(place.Name)}
}

// storedSlot spares folding the name again.
func storedSlot(n core.SlottedNode) core.Slot { return core.Slot{Parent: n.Parent, Key: n.Key} }

// distinct drops repeats in place, and keeps the order.
func distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	kept := items[:0]
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}
