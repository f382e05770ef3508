package sqlstore

import (
	"context"
	"fmt"
	"iter"

	"github.com/craft-cloud/craft-cloud/core"
)

var (
	importSpaces  = newBatch(`INSERT INTO spaces (` + spaceColumns + `) VALUES {(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)}`)
	importUsers   = newBatch(`INSERT INTO users (id, name, password_hash, admin, disabled, space, created) VALUES {(?, ?, ?, ?, ?, ?, ?)}`)
	importDevices = newBatch(`
		INSERT INTO devices (id, owner, name, token_hash, created, last_used, scope, scope_space, expires, revoked)
		VALUES {(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)}`)
	importKeys    = newBatch(`INSERT INTO ssh_keys (` + keyColumns + `) VALUES {(?, ?, ?, ?, ?)}`)
	importPacks   = newBatch(`INSERT INTO packs (` + packColumns + `) VALUES {(?, ?, ?, ?, ?)}`)
	importCommits = newBatch(`INSERT INTO commits (space, ` + commitColumns + `) VALUES {($1, ?, ?, ?, ?, ?)}`)
	importNodes   = newBatch(`
		INSERT INTO nodes (space, ` + nodeColumns + `, name_key) VALUES {($1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)}`)
	importHistory = newBatch(`
		INSERT INTO history (space, ` + nodeColumns + `) VALUES {($1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)}`)
	importVersions    = newBatch(`INSERT INTO versions (space, id) VALUES {($1, ?)}`)
	importBlobs       = newBatch(`INSERT INTO blobs (space, ` + blobColumns + `) VALUES {($1, ?, ?, ?, ?, ?, ?, ?, ?)}`)
	importCheckpoints = newBatch(`INSERT INTO checkpoints (space, ` + checkpointColumns + `) VALUES {($1, ?, ?, ?, ?)}`)
	importReceipts    = newBatch(`INSERT INTO receipts (space, ` + receiptColumns + `) VALUES {($1, ?, ?, ?, ?)}`)

	importMembers       = newBatch(`INSERT INTO members (` + memberColumns + `) VALUES {(?, ?, ?)}`)
	importReplicas      = newBatch(`INSERT INTO replicas (` + replicaColumns + `) VALUES {(?, ?, ?, ?, ?)}`)
	importFormerDevices = newBatch(`INSERT INTO former_devices (id, name) VALUES {(?, ?)}`)
	importOps           = newBatch(`INSERT INTO ops (space, ` + opColumns + `) VALUES {($1, ?, ?, ?, ?, ?, ?, ?, ?)}`)
	importFrontiers     = newBatch(`INSERT INTO frontiers (space, seq, data) VALUES {($1, ?, ?)}`)
)

func (s *Store) Import(ctx context.Context, export iter.Seq2[core.Records, error]) error {
	var sourceErr error // not this database's to explain
	err := s.transact(ctx, WriteAll, "import", func(tx txn) error {
		var spaces []core.Space
		if err := collect(tx, `SELECT `+spaceColumns+` FROM spaces ORDER BY id`, nil, spaceFields, &spaces); err != nil {
			return err
		}
		if len(spaces) > 0 {
			return fmt.Errorf("the store is not empty: a space %w", core.ErrExists)
		}
		tx.watch.pause()
		for part, err := range export {
			if sourceErr = err; err != nil {
				return err
			}
			tx.watch.allowBulkStep()
			if err := tx.insertRecords(part); err != nil {
				return err
			}
			tx.watch.pause()
		}
		tx.watch.allowBulkStep()
		return tx.addUp()
	})
	if sourceErr != nil {
		return fmt.Errorf("import: %w", sourceErr)
	}
	return err
}

// addUp fills the tables that follow from the records.
func (t txn) addUp() error {
	err := t.exec(`
		INSERT INTO child_counts (space, folder, live)
		SELECT space, parent, count(*) FROM nodes WHERE NOT deleted GROUP BY space, parent`, nil)
	if err != nil {
		return err
	}
	return t.exec(`
		INSERT INTO pack_totals (space, bytes)
		SELECT space, sum(size) FROM packs WHERE state <> 'retired' GROUP BY space`, nil)
}

// importer inserts lists until one fails.
type importer struct {
	tx  txn
	err error
}

func importList[T any](i *importer, b batch, shared args, list []T, add func(args, *T) args) {
	if i.err == nil {
		i.err = inBatches(i.tx, b, shared, list, add, i.tx.exec)
	}
}

func (t txn) insertRecords(part core.Records) error {
	i, space := &importer{tx: t}, args{part.Space[:]}
	if part.Generation != 0 {
		i.err = t.raiseGeneration(part.Generation)
	}
	importList(i, importSpaces, nil, part.Spaces, addSpace)
	importList(i, importUsers, nil, part.Users, addUser)
	importList(i, importDevices, nil, part.Devices, func(values args, d *core.DeviceRecord) args {
		return append(addDevice(values, &d.Device), timeOrNull(d.Revoked))
	})
	importList(i, importKeys, nil, part.Keys, addKey)
	importList(i, importPacks, nil, part.Packs, addPack)
	importList(i, importMembers, nil, part.Members, addMember)
	importList(i, importReplicas, nil, part.Replicas, addReplica)
	importList(i, importFormerDevices, nil, part.FormerDevices, func(values args, d *core.FormerDevice) args {
		return append(values, d.ID[:], d.Name)
	})
	importList(i, importCommits, space, part.Commits, addCommit)
	importList(i, importNodes, space, part.Nodes, func(values args, n *core.SlottedNode) args {
		return addSlottedNode(append(values, n.Seq, n.Changed.UnixMicro()), n)
	})
	importList(i, importHistory, space, part.History, func(values args, n *core.Node) args {
		return addNode(append(values, n.Seq, n.Changed.UnixMicro()), n)
	})
	importList(i, importVersions, space, part.Versions, addID)
	importList(i, importBlobs, space, part.Blobs, func(values args, b *core.BlobRecord) args {
		return append(values, int64(b.Kind), b.ID[:], b.Pack[:], b.Offset, b.Length, b.Size, b.Damaged, b.Touched.UnixMicro())
	})
	importList(i, importCheckpoints, space, part.Checkpoints, addCheckpoint)
	importList(i, importReceipts, space, part.Receipts, addReceipt)
	importList(i, importOps, space, part.Ops, addOp)
	importList(i, importFrontiers, space, part.Frontiers, func(values args, f *core.FrontierRecord) args {
		return append(values, f.Seq, f.Data)
	})
	return i.err
}
