// Package schema brings the agent's SQLite files up to date.
package schema

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/craft-cloud/craft-cloud/core"
)

// Migrate applies the files in the folder "migrations", and refuses a database that is newer than they are.
func Migrate(ctx context.Context, db *sql.DB, embedded fs.FS) error {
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
