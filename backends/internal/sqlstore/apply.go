package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var (
	deleteNodes = newBatch(`
		DELETE FROM nodes WHERE space = $1 AND id IN ({?}) RETURNING parent, deleted`)
	insertNodes = newBatch(`
		INSERT INTO nodes (space, ` + nodeColumns + `, name_key)
		VALUES {($1, $2, $3, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)}`)
	addChildCounts = newBatch(`
		INSERT INTO child_counts (space, folder, live) VALUES {($1, ?, ?)}
		ON CONFLICT (space, folder) DO UPDATE SET live = child_counts.live + excluded.live`)
)

func addNode(values args, n *core.Node) args {
	v := &n.Version
	return append(values,
		n.ID[:], n.Parent[:], n.Name, string(n.Kind), n.Deleted,
		orNull(v.ID[:]), orNull(v.Previous[:]), orNull(v.Manifest[:]), v.Size, v.ModTime, v.Exec,
		orNull(v.Device[:]), orNull(v.Epoch[:]))
}

func addSlottedNode(values args, n *core.SlottedNode) args {
	return append(addNode(values, &n.Node), n.Key)
}

func (s *Store) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	err := s.transact(ctx, Write, "apply commit", func(tx txn) error {
		if err := tx.advanceHead(space, change); err != nil {
			return err
		}
		if err := tx.changeBlobs(claimBlobs, space, blobSet{core.BlobManifest: change.Manifests}, change.Time.UnixMicro()); err != nil {
			return err
		}
		if err := tx.replaceNodes(space, change); err != nil {
			return err
		}
		if err := tx.logOps(space, change); err != nil {
			return err
		}
		if err := tx.recordHistory(space, change); err != nil || change.Receipt == nil {
			return err
		}
		return tx.keepReceipt(space, *change.Receipt, change.Time)
	})
	if err == nil {
		s.waiters.wake(space)
	}
	return err
}

// advanceHead is the compare-and-swap. It comes first because, where writers run
// side by side, it also locks the space.
func (t txn) advanceHead(space core.SpaceID, change core.ChangeSet) error {
	err := t.update(`
		UPDATE spaces SET head_seq = head_seq + 1, head_commit = $4, head_time = $5,
			live_files = $6, live_bytes = $7, run_from = $8, run_files = $9, run_time = $10
		WHERE id = $1 AND epoch = $2 AND head_seq = $3`,
		addTally(args{space[:], change.Epoch[:], change.Seq - 1, change.Commit[:], change.Time.UnixMicro()}, &change.Tally))
	if !errors.Is(err, core.ErrNotFound) {
		return err
	}
	if err := t.readSpace(space, new(core.Space)); err != nil {
		return err
	}
	return fmt.Errorf("the space's head %w", core.ErrStale)
}

// replaceNodes takes every old state out before it puts a new one in, which lets
// nodes swap slots under the unique index.
func (t txn) replaceNodes(space core.SpaceID, change core.ChangeSet) error {
	gained := map[core.NodeID]int{} // live children, by folder

	var old core.Node
	addNodeID := func(values args, n *core.SlottedNode) args { return append(values, n.ID[:]) }
	err := inBatches(t, deleteNodes, args{space[:]}, change.Nodes, addNodeID,
		t.scanning(fields{idField(old.Parent[:]), &old.Deleted}, func() {
			if !old.Deleted {
				gained[old.Parent]--
			}
		}))
	if err != nil {
		return err
	}

	err = inBatches(t, insertNodes, args{space[:], change.Seq, change.Time.UnixMicro()}, change.Nodes, addSlottedNode, t.exec)
	if err != nil {
		return err
	}
	for _, node := range change.Nodes {
		if !node.Deleted {
			gained[node.Parent]++
		}
	}

	maps.DeleteFunc(gained, func(_ core.NodeID, children int) bool { return children == 0 })
	addCount := func(values args, folder *core.NodeID) args { return append(values, folder[:], int64(gained[*folder])) }
	return inBatches(t, addChildCounts, args{space[:]}, slices.SortedFunc(maps.Keys(gained), core.NodeID.Compare), addCount, t.exec)
}

// recordHistory copies from the rows that replaceNodes has just written.
func (t txn) recordHistory(space core.SpaceID, change core.ChangeSet) error {
	err := t.exec(`INSERT INTO commits (space, seq, id, committed, device) VALUES ($1, $2, $3, $4, $5)`,
		args{space[:], change.Seq, change.Commit[:], change.Time.UnixMicro(), orNull(change.Device[:])})
	if err != nil {
		return err
	}
	if len(change.Nodes) > maxArrayItems {
		t.watch.allowBulkStep()
	}
	err = t.exec(`
		INSERT INTO history (space, `+nodeColumns+`)
		SELECT space, `+nodeColumns+` FROM nodes WHERE space = $1 AND seq = $2`,
		args{space[:], change.Seq})
	if err != nil {
		return err
	}
	return t.exec(`
		INSERT INTO versions (space, id)
		SELECT space, version FROM nodes WHERE space = $1 AND seq = $2 AND version IS NOT NULL
		ON CONFLICT DO NOTHING`,
		args{space[:], change.Seq})
}
