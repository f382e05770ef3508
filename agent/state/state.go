// Package state keeps the engine's trees and journal in a SQLite file.
package state

import (
	"context"
	"database/sql"
	"embed"

	"github.com/craft-cloud/craft-cloud/agent/internal/database"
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
	return open(ctx, database.File(path, 8<<10))
}

// OpenMemory returns a state that lasts until it is closed.
func OpenMemory(ctx context.Context) (*DB, error) { return open(ctx, ":memory:") }

func open(ctx context.Context, source string) (*DB, error) {
	db, err := database.Open(ctx, source, embedded)
	if err != nil {
		return nil, classify("open", err)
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

func classify(doing string, err error) error {
	if err == nil {
		return nil
	}
	return database.Classify(err, engine.ErrDamagedState, doing+" the saved state")
}
