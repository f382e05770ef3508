package live

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// derive returns how the nodes that ops have changed differ from what the draft has of them.
func (d *draft) derive(ctx context.Context, by auth.Pass, ops []oplog.Op, changed []core.NodeID) (edits []commit.Edit, _ error) {
	brought := make(map[core.OpID]bool, len(ops))
	for _, op := range ops {
		brought[op.ID], changed = true, append(changed, op.Node) // Its node may change only in the trash.
	}
	ids := d.withDeletedFolders(changed)
	if err := d.read(ctx, ids); err != nil {
		return nil, err
	}
	var earlier []core.OpID // heads that come to show, each for the version at the same index
	var versions []*core.Version
	for _, id := range ids {
		was := cmp.Or(d.after[id], d.stored[id], &core.Node{})
		is, head := d.shown(id, *was, brought)
		if is == *was {
			continue
		}
		if is.Version.ID != was.Version.ID {
			is.Version.Device, is.Version.Epoch = by.Device.ID, d.before.Head.Epoch
			if !brought[head] {
				earlier, versions = append(earlier, head), append(versions, &is.Version)
			}
		} else if is.Version.Manifest != was.Version.Manifest {
			return nil, refuse(oplog.ReasonInvalid, head, "op %s gives other content the ID of the version before it", head)
		}
		edits = append(edits, commit.Edit{Before: was, After: &is})
	}
	logged, err := d.findOps(ctx, earlier)
	for i, head := range earlier {
		versions[i].Device = logged[head].Device
	}
	return edits, err
}

// withDeletedFolders adds the deleted folders above nodes, as the store may have purged them.
func (d *draft) withDeletedFolders(ids []core.NodeID) []core.NodeID {
	all := make(map[core.NodeID]bool, len(ids))
	for _, id := range ids {
		all[id] = true
	}
	for _, id := range ids {
		n, _ := d.replica.Node(id)
		for n.Deleted && !all[n.Parent] {
			if n, _ = d.replica.Node(n.Parent); n.Deleted {
				all[n.ID] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(all), core.NodeID.Compare)
}

// read fetches the stored nodes, or is core.ErrStale if the space has moved on.
func (d *draft) read(ctx context.Context, ids []core.NodeID) error {
	unread := slices.DeleteFunc(slices.Clone(ids), func(id core.NodeID) bool { _, read := d.stored[id]; return read })
	for batch := range slices.Chunk(unread, core.MaxRecords) {
		view, err := d.Meta.ReadTree(ctx, d.id, core.TreeQuery{Nodes: batch})
		if err != nil {
			return err
		}
		if !samePosition(view.Space.Head, d.before.Head) {
			return core.ErrStale
		}
		for _, id := range batch {
			d.stored[id] = nil
		}
		for _, n := range view.Nodes {
			d.stored[n.ID] = &n.Node
		}
	}
	return nil
}

// shown returns a node's row as the projection has it, and the latest head of its content if that is taken over.
func (d *draft) shown(id core.NodeID, row core.Node, brought map[core.OpID]bool) (_ core.Node, head core.OpID) {
	n, found := d.replica.Node(id)
	if !found { // A conflict copy has gone.
		row.Deleted = !row.ID.IsZero()
		return row, head
	}
	if c := n.Revision.Content; c != nil {
		// The trash keeps what a file showed last, unless that very commit saved it again.
		if latest := n.Revision.Heads[len(n.Revision.Heads)-1]; !n.Deleted || brought[latest] {
			v := &row.Version
			head, v.ID, v.Manifest, v.Size, v.ModTime, v.Exec = latest, c.Version, c.Manifest, c.Size, c.ModTime, c.Exec
		}
	}
	if !n.Dir && row.Version.ID.IsZero() {
		return row, head // It has left the trash for good.
	}
	row.ID, row.Place, row.Kind, row.Deleted = id, n.Place, kindOf(n), n.Deleted
	return row, head
}

func kindOf(n oplog.Node) core.Kind {
	if n.Dir {
		return core.KindDir
	}
	return core.KindFile
}

// edits returns what the whole draft does to the stored nodes.
func (d *draft) edits() (edits []commit.Edit) {
	for _, id := range slices.SortedFunc(maps.Keys(d.after), core.NodeID.Compare) {
		was, is := cmp.Or(d.stored[id], &core.Node{}), d.after[id]
		if is.Version.ID != was.Version.ID {
			is.Version.Previous = was.Version.ID
		}
		if *is != *was {
			edits = append(edits, commit.Edit{Before: was, After: is})
		}
	}
	return edits
}
