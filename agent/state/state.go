// Package state keeps the engine's trees and journal in a SQLite file.
package state

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"net/url"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/craft-cloud/craft-cloud/agent/internal/schema"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
)

//go:embed migrations/*.sql
var embedded embed.FS

// DB implements [engine.State]. Only one process may have its file open.
type DB struct {
	db        *sql.DB
	unwritten unwritten
}

var _ engine.State = (*DB)(nil)

// Open opens the state at path, creating and migrating it as needed.
func Open(ctx context.Context, path string) (*DB, error) {
	// Locking before the first read spares a -shm file, for which a full disk has no room.
	// The driver sorts the pragmas, so "main." is what puts the sizes after the lock.
	const options = "?_pragma=locking_mode(exclusive)&_journal_mode=WAL&_synchronous=FULL&_pragma=fullfsync(1)" +
		"&_pragma=main.cache_size(-8192)&_pragma=main.journal_size_limit(8388608)&_pragma=temp_store(memory)"
	// Slashes are escaped too, or the two that start a share's path would name a host.
	return open(ctx, "file:"+url.PathEscape(path)+options)
}

// OpenMemory returns a state that lasts until it is closed.
func OpenMemory(ctx context.Context) (*DB, error) { return open(ctx, ":memory:") }

func open(ctx context.Context, source string) (*DB, error) {
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := schema.Migrate(ctx, db, embedded); err != nil {
		return nil, errors.Join(classify("open", err), db.Close())
	}
	return &DB{db: db}, nil
}

// Rest writes what was held back, and empties the cache. Neither has to succeed.
func (d *DB) Rest(ctx context.Context) {
	if files := d.unwritten.files; len(files) > 0 {
		d.unwritten = unwritten{}
		_ = d.write(ctx, func(w *writer) { w.chunks(files) })
	}
	_, _ = d.db.ExecContext(ctx, `PRAGMA shrink_memory`)
}

// Close closes the file.
func (d *DB) Close() error {
	d.Rest(context.Background())
	return d.db.Close()
}

// classify names the failures that the agent treats apart.
func classify(doing string, err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB, codes.SQLITE_ERROR:
			return fmt.Errorf("%w: %w", engine.ErrDamagedState, err)
		case codes.SQLITE_FULL:
			err = fmt.Errorf("%w on this machine's disk; free some, and syncing goes on", core.ErrNoSpace)
		}
	}
	return fmt.Errorf("%s the saved state: %w", doing, err)
}
