package sqlstore

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

var (
	selectNodes = newBatch(`
		SELECT ` + nodeColumns + `, name_key FROM nodes WHERE space = $1 AND id IN ({?})`)
	selectSlots = newBatch(`
		WITH slot (folder, folded) AS (VALUES {(?, ?)})
		SELECT (SELECT id FROM nodes WHERE space = $1 AND parent = folder AND name_key = folded AND NOT deleted) FROM slot`)
	selectChildCounts = newBatch(`
		SELECT folder, live FROM child_counts WHERE space = $1 AND folder IN ({?}) AND live > 0`)
	selectVersions = newBatch(`
		SELECT id FROM versions WHERE space = $1 AND id IN ({?})`)
)

func (s *Store) ReadTree(ctx context.Context, space core.SpaceID, query core.TreeQuery) (core.TreeView, error) {
	return fetch(ctx, s, Read, "read a space's tree", func(tx txn, view *core.TreeView) error {
		if err := tx.readSpace(space, &view.Space); err != nil {
			return err
		}
		r := treeReader{tx: tx, view: view, asked: map[core.NodeID]bool{view.Space.Root: true}}
		if err := r.readWithAncestors(query.Nodes); err != nil {
			return err
		}
		if err := r.readSlots(query.Slots); err != nil {
			return err
		}
		if err := r.readChildCounts(query.Folders); err != nil {
			return err
		}
		return r.readVersions(query.Versions)
	})
}

// treeReader fills in one view.
type treeReader struct {
	tx    txn
	view  *core.TreeView
	asked map[core.NodeID]bool
}

func (r treeReader) space() args { return args{r.view.Space.ID[:]} }

// readWithAncestors climbs one level of the tree at a time.
func (r treeReader) readWithAncestors(level []core.NodeID) error {
	for len(level) > 0 {
		known := len(r.view.Nodes)
		if err := r.readNodes(level); err != nil {
			return err
		}
		level = nil
		for _, node := range r.view.Nodes[known:] {
			level = append(level, node.Parent)
		}
	}
	return nil
}

// readNodes adds those of ids that were not asked for before.
func (r treeReader) readNodes(ids []core.NodeID) error {
	var fresh []core.NodeID
	for _, id := range ids {
		if !r.asked[id] {
			r.asked[id] = true
			fresh = append(fresh, id)
		}
	}
	var node core.SlottedNode
	return inBatches(r.tx, selectNodes, r.space(), fresh, addID,
		r.tx.scanning(append(nodeFields(&node.Node), &node.Key), func() { r.view.Nodes = append(r.view.Nodes, node) }))
}

func (r treeReader) readSlots(slots []core.Slot) error {
	var holder core.NodeID
	var holders []core.NodeID
	addSlot := func(values args, slot *core.Slot) args { return append(values, slot.Parent[:], slot.Key) }
	err := inBatches(r.tx, selectSlots, r.space(), slots, addSlot, r.tx.scanning(fields{idField(holder[:])}, func() {
		if holder != (core.NodeID{}) {
			holders = append(holders, holder)
		}
	}))
	if err != nil {
		return err
	}
	return r.readNodes(holders)
}

func (r treeReader) readChildCounts(folders []core.NodeID) error {
	r.view.Children = map[core.NodeID]int{}
	var folder core.NodeID
	var live int
	return inBatches(r.tx, selectChildCounts, r.space(), folders, addID,
		r.tx.scanning(fields{idField(folder[:]), &live}, func() { r.view.Children[folder] = live }))
}

func (r treeReader) readVersions(ids []core.VersionID) error {
	var id core.VersionID
	return inBatches(r.tx, selectVersions, r.space(), distinct(ids, core.VersionID.Compare), addID,
		r.tx.scanning(fields{idField(id[:])}, func() { r.view.Versions = append(r.view.Versions, id) }))
}
