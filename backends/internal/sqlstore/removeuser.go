package sqlstore

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

// emptySpace begins by locking the space. "seq >= 0" selects
// nothing more, but lets Postgres use its partial indexes.
var emptySpace = []string{
	`UPDATE spaces SET oldest_seq = head_seq, quota = 0,
		live_files = 0, live_bytes = 0, run_from = 0, run_files = 0, run_time = NULL WHERE id = $1`,
	`DELETE FROM checkpoints WHERE space = $1`,
	`DELETE FROM receipts WHERE space = $1`,
	`DELETE FROM commits WHERE space = $1 AND seq >= 0`,
	`DELETE FROM nodes WHERE space = $1 AND seq >= 0`,
	`DELETE FROM history WHERE space = $1`,
	`DELETE FROM versions WHERE space = $1`,
	`DELETE FROM child_counts WHERE space = $1`,
}

func (s *Store) RemoveUser(ctx context.Context, user core.UserID) error {
	return s.transact(ctx, WriteBulk, "remove user", func(tx txn) error {
		// The lock keeps a new device or key out.
		var space core.SpaceID
		if err := tx.one(`SELECT space FROM users WHERE id = $1`+tx.locking(forUpdate), args{user[:]}, idField(space[:])); err != nil {
			return err
		}
		for _, statement := range emptySpace {
			tx.watch.allowBulkStep()
			if err := tx.exec(statement, args{space[:]}); err != nil {
				return err
			}
		}
		if err := tx.exec(`DELETE FROM devices WHERE owner = $1`, args{user[:]}); err != nil {
			return err
		}
		if err := tx.exec(`DELETE FROM ssh_keys WHERE owner = $1`, args{user[:]}); err != nil {
			return err
		}
		return tx.exec(`DELETE FROM users WHERE id = $1`, args{user[:]})
	})
}
