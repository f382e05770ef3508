package sqlstore

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

// SQLite has one writer at a time. Postgres has many, and each statement sees what the
// others have committed by then, so a writer locks the rows that it decides by. They are
// taken in this order:
//
//  1. a user
//  2. a space, or packs by ID
//  3. the space's tree, history, checkpoints, receipts, members and log, or pack totals by space
//  4. new blobs, and then existing ones, each by kind and ID
const (
	forUpdate = ` FOR UPDATE`
	// forNoKeyUpdate lets others add rows that refer to this one, as an upload does.
	forNoKeyUpdate = ` FOR NO KEY UPDATE`
)

// locking returns the clause if the database needs it.
func (t txn) locking(clause string) string {
	if t.postgres {
		return clause
	}
	return ""
}

// editSpace runs work in turn with the space's commits, and with other such work.
func (s *Store) editSpace(ctx context.Context, id core.SpaceID, what string, work func(txn, core.Space) error) error {
	return s.transact(ctx, Write, what, func(tx txn) error {
		var space core.Space
		if err := tx.one(selectSpace+tx.locking(forNoKeyUpdate), args{id[:]}, spaceFields(&space)...); err != nil {
			return err
		}
		return work(tx, space)
	})
}
