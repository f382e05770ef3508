// Package sqlstore is the [core.MetaStore] on SQL tables.
//
// Nearly all its queries keep to what SQLite and Postgres both accept. Connections,
// the schema and error codes belong to the [Database] underneath.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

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
	// WriteBulk is Write for as long as it takes to delete a whole space.
	WriteBulk
	// ReadAll is Read for as long as an export takes.
	ReadAll
	// WriteAll is Write for as long as an import takes. Nobody else writes a space or a pack meanwhile.
	WriteAll
)

// ErrDeadlock means that the database undid a transaction to let another go on.
var ErrDeadlock = fmt.Errorf("the database is %w: transactions waited for each other", core.ErrUnavailable)

// errOvertaken means that another writer changed rows between two statements.
var errOvertaken = fmt.Errorf("the database is %w: other writers kept getting in first", core.ErrUnavailable)

// maxAttempts is how often a write is tried that meets [ErrDeadlock] or errOvertaken.
const maxAttempts = 4

// Database is a migrated database of one dialect. It should keep statements
// prepared: the store sends the same few texts again and again.
type Database interface {
	Begin(ctx context.Context, access Access) (*sql.Tx, error)
	// Translate turns a driver's error into one of core's where one fits: a broken
	// unique key is ErrExists, a broken foreign key ErrNotFound.
	Translate(err error) error
	Close() error
}

// Options say how a [Database] differs from one inside this process.
type Options struct {
	// Postgres sends a list as array parameters, in one round trip, and locks rows.
	Postgres bool
	// Patience is how long a call may take before it is ErrUnavailable. Zero is for ever.
	Patience time.Duration
	// Poll is how long a change made by another process may go unnoticed. Zero is a second.
	Poll time.Duration
	// Listen, if set, runs until ctx ends and reports such changes sooner: one to
	// a space with changed, and that it may have missed some with missed.
	Listen func(ctx context.Context, changed func(core.SpaceID), missed func())
}

// Store implements [core.MetaStore].
type Store struct {
	db            Database
	options       Options
	waiters       waiters
	listener      sync.WaitGroup
	stopListening context.CancelFunc
}

var _ core.MetaStore = (*Store)(nil)

// New returns a store on db. If it succeeds, the store's Close closes db.
func New(ctx context.Context, db Database, options Options) (*Store, error) {
	s := &Store{db: db, options: options}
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

	ctx, s.stopListening = context.WithCancel(context.WithoutCancel(ctx))
	if options.Listen != nil {
		s.listener.Go(func() { options.Listen(ctx, s.waiters.wake, s.waiters.wakeAll) })
	}
	return s, nil
}

// Close makes every later call fail, and every WaitForChange in progress.
func (s *Store) Close() error {
	defer s.waiters.wakeAll()
	s.stopListening()
	s.listener.Wait()
	return s.db.Close()
}

// transact commits what work did, or nothing if it fails. The error starts with what.
// Work that writes may be run again, unless it is a WriteAll.
func (s *Store) transact(ctx context.Context, access Access, what string, work func(txn) error) error {
	done, err := core.TakeTurn(ctx, access != Read && access != ReadAll)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	defer done()
	watched, watch := newWatchdog(ctx, s.options.Patience)
	defer watch.release()
	for attempt := 1; ; attempt++ {
		err := s.attempt(watched, watch, access, work)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil: // which drivers report in many ways
			err = ctx.Err()
		case watched.Err() != nil:
			err = context.Cause(watched)
		default:
			err = s.db.Translate(err)
		}
		repeatable := access == Write || access == WriteLosable || access == WriteBulk
		lostRace := errors.Is(err, ErrDeadlock) || errors.Is(err, errOvertaken)
		if !repeatable || !lostRace || attempt == maxAttempts {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
}

func (s *Store) attempt(ctx context.Context, watch *watchdog, access Access, work func(txn) error) error {
	tx, err := s.db.Begin(ctx, access)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit it does nothing; otherwise the first error counts.
	if err := work(txn{ctx: ctx, tx: tx, watch: watch, postgres: s.options.Postgres}); err != nil {
		return err
	}
	return tx.Commit()
}

// fetch is transact for work that has a result.
func fetch[T any](ctx context.Context, s *Store, access Access, what string, work func(txn, *T) error) (T, error) {
	var result, none T
	err := s.transact(ctx, access, what, func(tx txn) error {
		result = none // An earlier attempt may have filled it.
		return work(tx, &result)
	})
	if err != nil {
		return none, err
	}
	return result, nil
}
