package sqlstore

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

const commitColumns = `seq, id, committed, device, thinned`

var selectStatesAt = newSplitBatch(`
	WITH asked (node) AS (VALUES {(?)})
	SELECT `+nodeColumns+` FROM asked CROSS JOIN history
	WHERE space = $1 AND id = node AND seq = (SELECT max(seq) FROM history WHERE space = $1 AND id = node AND seq <= $2)`, `
	WITH asked (node) AS (VALUES {(?)})
	SELECT `+nodeColumns+` FROM asked,
	LATERAL (SELECT * FROM history WHERE space = $1 AND id = node AND seq <= $2 ORDER BY seq DESC LIMIT 1) AS state`)

func commitFields(c *core.CommitRecord) fields {
	return fields{&c.Seq, idField(c.ID[:]), timeField{&c.Time}, idField(c.Device[:]), &c.Thinned}
}

func addCommit(values args, c *core.CommitRecord) args {
	return append(values, c.Seq, c.ID[:], c.Time.UnixMicro(), orNull(c.Device[:]), c.Thinned)
}

func (s *Store) ListCommits(ctx context.Context, space core.SpaceID, after int64, limit int) ([]core.CommitRecord, error) {
	return fetchOfSpace(ctx, s, space, "list a space's commits", func(tx txn, commits *[]core.CommitRecord) error {
		return collect(tx, `
			SELECT `+commitColumns+` FROM commits WHERE space = $1 AND seq > $2 ORDER BY seq LIMIT CAST($3 AS BIGINT)`,
			args{space[:], after, max(limit, 0)}, commitFields, commits)
	})
}

func (s *Store) NodeHistory(ctx context.Context, space core.SpaceID, node core.NodeID) ([]core.Node, error) {
	return fetchOfSpace(ctx, s, space, "read a node's history", func(tx txn, states *[]core.Node) error {
		return collect(tx, `SELECT `+nodeColumns+` FROM history WHERE space = $1 AND id = $2 ORDER BY seq DESC`,
			args{space[:], node[:]}, nodeFields, states)
	})
}

func (s *Store) NodesAt(ctx context.Context, space core.SpaceID, seq int64, nodes []core.NodeID) ([]core.Node, error) {
	return fetchOfSpace(ctx, s, space, "read nodes' past states", func(tx txn, states *[]core.Node) error {
		var state core.Node
		return inBatches(tx, selectStatesAt, args{space[:], seq}, distinct(nodes, core.NodeID.Compare), addID,
			tx.scanning(nodeFields(&state), func() { *states = append(*states, state) }))
	})
}

func (s *Store) ListHistory(ctx context.Context, space core.SpaceID, after core.StateKey, limit int) ([]core.Node, error) {
	return fetchOfSpace(ctx, s, space, "list a space's history", func(tx txn, states *[]core.Node) error {
		return collect(tx, `
			SELECT `+nodeColumns+` FROM history WHERE space = $1 AND (id, seq) > ($2, $3)
			ORDER BY id, seq LIMIT CAST($4 AS BIGINT)`,
			args{space[:], after.Node[:], after.Seq, max(limit, 0)}, nodeFields, states)
	})
}
