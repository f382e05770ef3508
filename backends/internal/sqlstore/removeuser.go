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

var forgetUser = []string{
	`INSERT INTO former_devices (id, name) SELECT id, name FROM devices WHERE owner = $1 AND id IN (SELECT device FROM ops)`,
	`DELETE FROM devices WHERE owner = $1`,
	`DELETE FROM ssh_keys WHERE owner = $1`,
	`DELETE FROM members WHERE member = $1`,
	`DELETE FROM users WHERE id = $1`,
}

func (s *Store) RemoveUser(ctx context.Context, user core.UserID) error {
	return s.transact(ctx, WriteBulk, "remove user", func(tx txn) error {
		// The lock keeps a new device, key or membership out.
		var space core.SpaceID
		if err := tx.one(`SELECT space FROM users WHERE id = $1`+tx.locking(forUpdate), args{user[:]}, idField(space[:])); err != nil {
			return err
		}
		if err := tx.inBulk(emptySpace, args{space[:]}); err != nil {
			return err
		}
		return tx.inBulk(forgetUser, args{user[:]})
	})
}

// inBulk runs statements that may each take long.
func (t txn) inBulk(statements []string, values args) error {
	for _, statement := range statements {
		t.watch.allowBulkStep()
		if err := t.exec(statement, values); err != nil {
			return err
		}
	}
	return nil
}
