package sqlstore

import (
	"context"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	replicaColumns = `id, space, owner, device, created`
	opColumns      = `seq, ordinal, counter, replica, node, manifest, device, data`
	// inLogOrder selects every op, but lets Postgres use its partial index.
	inLogOrder = `ordinal >= 0`
	nextOps    = ` AND (seq, ordinal) > ($2, CAST($3 AS BIGINT)) ORDER BY seq, ordinal LIMIT CAST($4 AS BIGINT)`
)

var (
	selectReplicas = newBatch(`SELECT ` + replicaColumns + ` FROM replicas WHERE space = $1 AND id IN ({?})`)
	selectOps      = newSplitBatch(`
		WITH asked (number, author) AS (VALUES {(?, ?)})
		SELECT `+opColumns+` FROM asked CROSS JOIN ops WHERE space = $1 AND counter = number AND replica = author`, `
		WITH asked (number, author) AS (VALUES {(?, ?)})
		SELECT `+opColumns+` FROM asked,
		LATERAL (SELECT * FROM ops WHERE space = $1 AND counter = number AND replica = author LIMIT 1) AS op`)
)

func replicaFields(r *core.Replica) fields {
	return fields{idField(r.ID[:]), idField(r.Space[:]), idField(r.User[:]), idField(r.Device[:]), timeField{&r.Created}}
}

func addReplica(values args, r *core.Replica) args {
	return append(values, r.ID[:], r.Space[:], r.User[:], orNull(r.Device[:]), r.Created.UnixMicro())
}

func opFields(op *core.LoggedOp) fields {
	return fields{
		&op.Seq, &op.Index, &op.ID.Counter, idField(op.ID.Replica[:]),
		idField(op.Node[:]), idField(op.Manifest[:]), idField(op.Device[:]), &op.Data,
	}
}

func addOpID(values args, id *core.OpID) args { return append(values, id.Counter, id.Replica[:]) }

func addOp(values args, op *core.LoggedOp) args {
	values = addOpID(append(values, op.Seq, int64(op.Index)), &op.ID)
	return append(values, op.Node[:], orNull(op.Manifest[:]), orNull(op.Device[:]), op.Data)
}

// logOps adds a commit's ops and its frontier.
func (t txn) logOps(space core.SpaceID, change core.ChangeSet) error {
	if len(change.Ops) == 0 && len(change.Frontier) == 0 {
		return nil
	}
	if err := t.lockLiveSpace(space, new(core.Space)); err != nil {
		return err
	}
	part := core.Records{Space: space, Ops: change.Ops}
	if len(change.Frontier) > 0 {
		part.Frontiers = []core.FrontierRecord{{Seq: change.Seq, Data: change.Frontier}}
	}
	return t.insertRecords(part)
}

func (s *Store) Enrol(ctx context.Context, replica core.Replica) error {
	return s.editLiveSpace(ctx, replica.Space, "enrol replica", func(tx txn, _ core.Space) error {
		return tx.insertRecords(core.Records{Replicas: []core.Replica{replica}})
	})
}

func (s *Store) Replicas(ctx context.Context, space core.SpaceID, ids []core.ReplicaID) ([]core.Replica, error) {
	return fetchOfSpace(ctx, s, space, "find replicas", func(tx txn, replicas *[]core.Replica) error {
		var replica core.Replica
		return inBatches(tx, selectReplicas, args{space[:]}, distinct(ids, core.ReplicaID.Compare), addID,
			tx.scanning(replicaFields(&replica), func() { *replicas = append(*replicas, replica) }))
	})
}

func (s *Store) ListOps(ctx context.Context, space core.SpaceID, after core.OpCursor, limit int) ([]core.LoggedOp, error) {
	return fetchOfSpace(ctx, s, space, "list a space's ops", func(tx txn, ops *[]core.LoggedOp) error {
		return tx.pageOfOps(inLogOrder, args{space[:], after.Seq, after.Index, max(limit, 0)}, ops)
	})
}

func (s *Store) NodeOps(ctx context.Context, space core.SpaceID, node core.NodeID, after core.OpCursor, limit int) ([]core.LoggedOp, error) {
	return fetchOfSpace(ctx, s, space, "list a node's ops", func(tx txn, ops *[]core.LoggedOp) error {
		return tx.pageOfOps(`node = $5`, args{space[:], after.Seq, after.Index, max(limit, 0), node[:]}, ops)
	})
}

func (t txn) pageOfOps(which string, values args, page *[]core.LoggedOp) error {
	rows, err := t.tx.QueryContext(t.ctx, `SELECT `+opColumns+` FROM ops WHERE space = $1 AND `+which+nextOps, values...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var op core.LoggedOp
	for into, size := opFields(&op), 0; size < core.MaxLogBytes && rows.Next(); size += len(op.Data) {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		*page = append(*page, op)
	}
	return rows.Err()
}

func (s *Store) FindOps(ctx context.Context, space core.SpaceID, ids []core.OpID) ([]core.LoggedOp, error) {
	return fetchOfSpace(ctx, s, space, "find ops", func(tx txn, ops *[]core.LoggedOp) error {
		var op core.LoggedOp
		return inBatches(tx, selectOps, args{space[:]}, distinct(ids, core.OpID.Compare), addOpID,
			tx.scanning(opFields(&op), func() { *ops = append(*ops, op) }))
	})
}

func (s *Store) FrontierAt(ctx context.Context, space core.SpaceID, seq int64) ([]byte, error) {
	return fetchOfSpace(ctx, s, space, "find a commit's frontier", func(tx txn, frontier *[]byte) error {
		if seq == 0 {
			return nil
		}
		return tx.one(`SELECT data FROM frontiers WHERE space = $1 AND seq = $2`, args{space[:], seq}, frontier)
	})
}

func (s *Store) SetBase(ctx context.Context, space core.SpaceID, base core.Base) error {
	return s.editLiveSpace(ctx, space, "set a space's base", func(tx txn, locked core.Space) error {
		switch {
		case base.Seq < locked.Base.Seq:
			return nil
		case base.Seq > locked.Head.Seq:
			return fmt.Errorf("the space lacks commit %d: %w", base.Seq, core.ErrStale)
		}
		const longAgo = int64(0) // A claim moves the time on all the same.
		if err := tx.changeBlobs(claimBlobs, space, blobSet{core.BlobManifest: {base.Manifest}}, longAgo); err != nil {
			return err
		}
		return tx.exec(`UPDATE spaces SET base_seq = $2, base_manifest = $3 WHERE id = $1`, args{space[:], base.Seq, base.Manifest[:]})
	})
}
