package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/craft-cloud/craft-cloud/core"
)

//go:embed migrations/*.sql
var embedded embed.FS

// versionTable is where goose records migrations. Its name also marks the file as ours.
const versionTable = "craft_cloud_migrations"

func newProvider(db *sql.DB) (*goose.Provider, error) {
	migrations, err := fs.Sub(embedded, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectSQLite3, db, migrations,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true), goose.WithLogger(goose.NopLogger()))
}

func migrate(ctx context.Context, db *sql.DB) error {
	var foreign bool
	err := db.QueryRowContext(ctx, `
		SELECT EXISTS (SELECT 1 FROM sqlite_schema) AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = $1)`,
		versionTable).Scan(&foreign)
	if err != nil {
		return err
	}
	if foreign {
		return errors.New("it belongs to another program; choose another path")
	}

	provider, err := newProvider(db)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("it has schema %d and this program knows %d: %w", stored, known, core.ErrNewerFormat)
	}
	_, err = provider.Up(ctx)
	return err
}
