package sqlstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var (
	thinCommits = newSplitBatch(
		`UPDATE commits SET thinned = TRUE WHERE space = $1 AND seq IN ({?})`,
		`UPDATE commits SET thinned = TRUE WHERE `+byAddress(`commits`, `(at) AS (VALUES {(?)})`, `seq = at`))
	dropStates = newSplitBatch(
		`WITH asked (node, at) AS (VALUES {(?, ?)}) DELETE FROM history WHERE space = $1 AND (id, seq) IN (SELECT node, at FROM asked)`,
		`DELETE FROM history WHERE `+byAddress(`history`, `(node, at) AS (VALUES {(?, ?)})`, `id = node AND seq = at`))
	dropHistories = newSplitBatch(
		`DELETE FROM history WHERE space = $1 AND id IN ({?})`,
		`DELETE FROM history WHERE `+byAddress(`history`, `(node) AS (VALUES {(?)})`, `id = node`))
	dropNodes       = newBatch(`DELETE FROM nodes WHERE space = $1 AND id IN ({?})`)
	dropChildCounts = newBatch(`DELETE FROM child_counts WHERE space = $1 AND folder IN ({?})`)
	selectPresent   = newBatch(`SELECT id, seq, deleted FROM nodes WHERE space = $1 AND id IN ({?})`)
)

// byAddress is a condition for Postgres that finds a space's rows by one search for each
// item. Given a list or a join, it might read all of the space, which leads these tables'
// keys. A row's address changes when it is written, so the space must be locked.
func byAddress(table, items, match string) string {
	return `ctid = ANY (ARRAY(WITH asked ` + items + `
		SELECT unnest(ARRAY(SELECT ctid FROM ` + table + ` WHERE space = $1 AND ` + match + `)) FROM asked))`
}

func (s *Store) ThinCommits(ctx context.Context, space core.SpaceID, seqs []int64) error {
	return s.editSpace(ctx, space, "thin commits", func(tx txn, locked core.Space) error {
		var checkpoints []core.Checkpoint
		if err := tx.readCheckpoints(space, &checkpoints); err != nil {
			return err
		}
		kept := map[int64]bool{locked.Head.Seq: true}
		for _, checkpoint := range checkpoints {
			kept[checkpoint.Seq] = true
		}
		due := slices.DeleteFunc(distinct(seqs, cmp.Compare), func(seq int64) bool { return kept[seq] })
		return inBatches(tx, thinCommits, args{space[:]}, due, func(values args, seq *int64) args { return append(values, *seq) }, tx.exec)
	})
}

func (s *Store) DropStates(ctx context.Context, space core.SpaceID, states []core.StateKey) error {
	return s.editSpace(ctx, space, "drop past states", func(tx txn, _ core.Space) error {
		present := map[core.StateKey]bool{}
		if err := tx.eachPresent(space, states, func(state core.StateKey, _ bool) { present[state] = true }); err != nil {
			return err
		}
		past := slices.DeleteFunc(slices.Clone(states), func(state core.StateKey) bool { return present[state] })
		addState := func(values args, state *core.StateKey) args { return append(values, state.Node[:], state.Seq) }
		return inBatches(tx, dropStates, args{space[:]}, past, addState, tx.exec)
	})
}

func (s *Store) PurgeNodes(ctx context.Context, space core.SpaceID, nodes []core.StateKey) error {
	asked := map[core.StateKey]bool{}
	for _, node := range nodes {
		asked[node] = true
	}
	return s.editSpace(ctx, space, "purge nodes", func(tx txn, locked core.Space) error {
		var due []core.NodeID
		oldest := locked.OldestSeq
		err := tx.eachPresent(space, nodes, func(state core.StateKey, deleted bool) {
			if deleted && asked[state] {
				due, oldest = append(due, state.Node), max(oldest, state.Seq)
			}
		})
		if err != nil || len(due) == 0 {
			return err
		}
		for _, drop := range []batch{dropNodes, dropHistories, dropChildCounts} {
			if err := inBatches(tx, drop, args{space[:]}, due, addID, tx.exec); err != nil {
				return err
			}
		}
		return tx.exec(`UPDATE spaces SET oldest_seq = $2 WHERE id = $1`, args{space[:], oldest})
	})
}

// eachPresent reads the present state of each node that states name.
func (t txn) eachPresent(space core.SpaceID, states []core.StateKey, found func(state core.StateKey, deleted bool)) error {
	nodes := make([]core.NodeID, len(states))
	for n, state := range states {
		nodes[n] = state.Node
	}
	var state core.StateKey
	var deleted bool
	return inBatches(t, selectPresent, args{space[:]}, distinct(nodes, core.NodeID.Compare), addID,
		t.scanning(fields{idField(state.Node[:]), &state.Seq, &deleted}, func() { found(state, deleted) }))
}
