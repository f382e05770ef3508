// Package database is what the agent's two SQLite files, the state and the replica, have in common.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/craft-cloud/craft-cloud/core"
)

// File returns the source of a durable database that only one process may have open.
func File(path string, cacheKiB int) string {
	// Locking before the first read spares a -shm file, for which a full disk has no room.
	// The driver sorts the pragmas, so "main." is what puts the sizes after the lock.
	const options = "?_pragma=locking_mode(exclusive)&_journal_mode=WAL&_synchronous=FULL&_pragma=fullfsync(1)" +
		"&_pragma=main.cache_size(-%d)&_pragma=main.journal_size_limit(8388608)&_pragma=temp_store(memory)"
	// Slashes are escaped too, or the two that start a share's path would name a host.
	return "file:" + url.PathEscape(path) + fmt.Sprintf(options, cacheKiB)
}

// Open returns a database with one connection. It applies the files in the folder
// "migrations", and refuses a database that is newer than they are.
func Open(ctx context.Context, source string, embedded fs.FS) (*sql.DB, error) {
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := migrate(ctx, db, embedded); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func migrate(ctx context.Context, db *sql.DB, embedded fs.FS) error {
	migrations, err := fs.Sub(embedded, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, migrations,
		goose.WithDisableGlobalRegistry(true), goose.WithLogger(goose.NopLogger()))
	if err != nil {
		return err
	}
	switch stored, known, err := provider.GetVersions(ctx); {
	case err != nil:
		return err
	case stored > known:
		return fmt.Errorf("it was %w", core.ErrNewerFormat)
	}
	_, err = provider.Up(ctx)
	return err
}

// Classify wraps a failure in damaged if the file is at fault, and otherwise says what was being done.
func Classify(err, damaged error, doing string) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB, codes.SQLITE_ERROR:
			return fmt.Errorf("%w: %w", damaged, err)
		case codes.SQLITE_FULL:
			err = fmt.Errorf("%w on this machine's disk; free some, and syncing goes on", core.ErrNoSpace)
		}
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// Fixed scans an ID into its array.
type Fixed []byte

// Scan implements [sql.Scanner].
func (f Fixed) Scan(value any) error {
	stored, _ := value.([]byte)
	if len(stored) != len(f) {
		return fmt.Errorf("an ID has %d bytes, not %d", len(stored), len(f))
	}
	copy(f, stored)
	return nil
}
