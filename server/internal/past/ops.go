package past

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// Ops returns the plan as a live space takes it, in an order in which every step fits the tree.
// What is in another's way, or in a folder that goes, waits at the top under its ID.
func (p Plan) Ops(root core.NodeID) (ops []api.Op) {
	var files, folders, placed []commit.Edit // the first two are deleted
	wanted := map[core.Slot]bool{}
	for _, edit := range p.edits {
		switch {
		case !edit.After.Deleted:
			placed = append(placed, edit)
			if edit.Before.Deleted || commit.SlotOf(edit.Before.Place) != commit.SlotOf(edit.After.Place) {
				wanted[commit.SlotOf(edit.After.Place)] = true
			}
		case edit.Before.Deleted:
		case edit.Before.Kind == core.KindDir:
			folders = append(folders, edit)
		default:
			files = append(files, edit)
		}
	}
	add := func(edits []commit.Edit) {
		for _, edit := range edits {
			ops = append(ops, opsOf(*edit.Before, *edit.After)...)
		}
	}
	add(files)
	goes := map[core.NodeID]bool{}
	for _, edit := range folders {
		goes[edit.Before.ID] = true
	}
	for _, edit := range placed {
		if was := edit.Before; !was.Deleted && (wanted[commit.SlotOf(was.Place)] || goes[was.Parent]) {
			ops = append(ops, api.Op{Kind: api.OpMove, Node: was.ID, To: core.Place{Parent: root, Name: was.ID.String()}})
		}
	}
	add(byDepth(folders, func(e commit.Edit) int { return -len(p.before.path(e.Before).Names()) }))
	add(byDepth(placed, func(e commit.Edit) int { return len(p.after.path(e.After).Names()) }))
	return ops
}

func byDepth(edits []commit.Edit, depthOf func(commit.Edit) int) []commit.Edit {
	depths := make(map[commit.Edit]int, len(edits))
	for _, edit := range edits {
		depths[edit] = depthOf(edit)
	}
	slices.SortStableFunc(edits, func(a, b commit.Edit) int { return depths[a] - depths[b] })
	return edits
}

func opsOf(was, is core.Node) (ops []api.Op) {
	version := api.NewVersion{ID: is.Version.ID, Manifest: is.Version.Manifest, ModTime: is.Version.ModTime, Exec: is.Version.Exec}
	reverted := is.Version.ID != was.Version.ID
	if reverted {
		version.ID = core.NewID[core.VersionID]()
	}
	switch {
	case is.Deleted:
		return []api.Op{{Kind: api.OpDelete, Node: is.ID, Base: was.Version.ID}}
	case was.Deleted && is.Kind == core.KindDir:
		return []api.Op{{Kind: api.OpMkdir, Node: is.ID, To: is.Place}}
	case was.Deleted:
		return []api.Op{{Kind: api.OpCreate, Node: is.ID, To: is.Place, Version: version}}
	}
	if was.Place != is.Place {
		ops = append(ops, api.Op{Kind: api.OpMove, Node: is.ID, To: is.Place})
	}
	if reverted {
		ops = append(ops, api.Op{Kind: api.OpUpdate, Node: is.ID, Base: was.Version.ID, Version: version})
	}
	return ops
}
