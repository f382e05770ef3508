package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/craft-cloud/craft-cloud/backends/internal/sqlstore"
	"github.com/craft-cloud/craft-cloud/core"
)

//go:embed migrations/*.sql
var embedded embed.FS

const (
	// versionTable is where goose records migrations.
	versionTable = "migrations"
	// migrationLock is the key of an advisory lock: "craftcld" in ASCII.
	migrationLock int64 = 0x6372616674636c64
)

func (db *database) newProvider() (*goose.Provider, error) {
	migrations, err := fs.Sub(embedded, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, db.pool, migrations,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true), goose.WithLogger(goose.NopLogger()))
}

func (db *database) migrate(ctx context.Context, patience time.Duration) error {
	provider, err := db.newProvider()
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	known := sources[len(sources)-1].Version

	var found layout
	err = db.within(ctx, patience, func(ctx context.Context) (err error) {
		found, err = db.inspect(ctx, known)
		return err
	})
	if err != nil || found.version == known {
		return err
	}
	return db.within(ctx, sqlstore.BulkFactor*patience, func(ctx context.Context) error {
		return db.upgrade(ctx, provider, known)
	})
}

// within gives a step a time limit, and explains its error.
func (db *database) within(ctx context.Context, limit time.Duration, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, sqlstore.ErrSilent)
	defer cancel()
	err := step(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return db.Translate(err)
}

// layout is how much of the schema exists.
type layout struct {
	hasSchema bool
	version   int64
}

// inspect refuses a database that this program must not use, and changes nothing.
func (db *database) inspect(ctx context.Context, known int64) (layout, error) {
	var found layout
	var encoding string
	var tables, ours int
	err := db.pool.QueryRowContext(ctx, `
		SELECT current_setting('server_encoding'), EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
			count(*), count(*) FILTER (WHERE tablename = $2)
		FROM pg_tables WHERE schemaname = $1`,
		schema, versionTable).Scan(&encoding, &found.hasSchema, &tables, &ours)
	switch {
	case err != nil:
		return found, err
	case encoding != "UTF8":
		return found, fmt.Errorf("its encoding is %s, which cannot hold every file name; "+
			"use one made with CREATE DATABASE name OWNER user ENCODING 'UTF8' TEMPLATE template0", encoding)
	case tables == 0:
		return found, nil
	case ours == 0:
		return found, errors.New("its schema " + schema + " holds another program's tables; choose another database")
	}
	err = db.pool.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+schema+`.`+versionTable).Scan(&found.version)
	if err == nil && found.version > known {
		err = fmt.Errorf("it has schema %d and this program knows %d: %w", found.version, known, core.ErrNewerFormat)
	}
	return found, err
}

// upgrade takes turns with other processes. The lock of goose would not cover
// making the schema, and is polled for.
func (db *database) upgrade(ctx context.Context, provider *goose.Provider, known int64) error {
	turn, err := db.pool.BeginTx(ctx, &latest)
	if err != nil {
		return err
	}
	defer turn.Rollback() //nolint:errcheck // It holds only the lock, which a broken connection frees too.
	if _, err := turn.ExecContext(ctx, fmt.Sprintf(bulkSettings+`SELECT pg_advisory_xact_lock(%d)`, migrationLock)); err != nil {
		return err
	}

	found, err := db.inspect(ctx, known)
	if err != nil {
		return err
	}
	if !found.hasSchema { // IF NOT EXISTS would need permission even when an admin has made it.
		if _, err := db.pool.ExecContext(ctx, `CREATE SCHEMA `+schema); err != nil {
			return err
		}
	}
	_, err = provider.Up(ctx)
	return err
}
