// Package sqlstore is the [core.MetaStore] on SQL tables.
//
// Its queries keep to what SQLite and Postgres both accept. Connections, the
// schema and error codes belong to the [Database] underneath.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// Access is what a transaction is for.
type Access int

// The kinds of transaction.
const (
	// Read sees one snapshot and writes nothing.
	Read Access = iota
	// Write is durable once committed, together with every earlier write.
	Write
	// WriteLosable is atomic, but a crash may undo it.
	WriteLosable
)

// Database is a migrated database of one dialect. It should keep statements
// prepared: the store sends the same few texts again and again.
type Database interface {
	Begin(ctx context.Context, access Access) (*sql.Tx, error)
	// Translate turns a driver's error into one of core's where one fits: a broken
	// unique key is ErrExists, a broken foreign key ErrNotFound.
	Translate(err error) error
	Close() error
}

// Store implements [core.MetaStore].
type Store struct {
	db      Database
	waiters waiters
}

var _ core.MetaStore = (*Store)(nil)

// New returns a store on db. If it succeeds, the store's Close closes db.
func New(ctx context.Context, db Database) (*Store, error) {
	s := &Store{db: db}
	var folded int
	err := s.transact(ctx, Read, "read the stored formats", func(tx txn) error {
		return tx.one(`SELECT version FROM formats WHERE name = $1`, args{"fold"}, &folded)
	})
	switch {
	case err != nil:
		return nil, err
	case folded > names.FoldVersion:
		return nil, fmt.Errorf("its names follow rule %d: %w", folded, core.ErrNewerFormat)
	case folded < names.FoldVersion:
		return nil, fmt.Errorf("its names follow rule %d, and no migration brought them to rule %d", folded, names.FoldVersion)
	}
	return s, nil
}

// Close makes every later call fail, and every WaitForChange in progress.
func (s *Store) Close() error {
	defer s.waiters.wakeAll()
	return s.db.Close()
}

// transact commits what work did, or nothing if it fails. The error starts with what.
func (s *Store) transact(ctx context.Context, access Access, what string, work func(txn) error) error {
	err := s.attempt(ctx, access, work)
	if err == nil {
		return nil
	}
	if errors.Is(err, sql.ErrTxDone) && ctx.Err() != nil {
		err = ctx.Err() // database/sql rolled back because of it
	}
	return fmt.Errorf("%s: %w", what, s.db.Translate(err))
}

func (s *Store) attempt(ctx context.Context, access Access, work func(txn) error) error {
	tx, err := s.db.Begin(ctx, access)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit it does nothing; otherwise the first error counts.
	if err := work(txn{ctx, tx}); err != nil {
		return err
	}
	return tx.Commit()
}

// fetch is transact for work that has a result.
func fetch[T any](ctx context.Context, s *Store, access Access, what string, work func(txn, *T) error) (T, error) {
	var result, none T
	if err := s.transact(ctx, access, what, func(tx txn) error { return work(tx, &result) }); err != nil {
		return none, err
	}
	return result, nil
}
