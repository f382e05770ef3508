// Package postgres is the [core.MetaStore] on PostgreSQL, which server processes
// on any number of machines may share. Its tables are in the schema craft_cloud.
//
// It holds what is particular to Postgres: the schema, connections, notifications
// and error codes. The queries are in backends/internal/sqlstore.
package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/backends/internal/sqlstore"
)

// Store implements [core.MetaStore].
type Store = sqlstore.Store

// Open connects to the database that a postgres:// URL names, and creates or
// migrates the schema as needed. Besides libpq's parameters the URL may have
// pool_max_conns. No error repeats its password.
func Open(ctx context.Context, url string) (*Store, error) {
	c, err := parseConfig(url)
	if err != nil {
		return nil, err
	}
	return open(ctx, c)
}

// Check finds what is wrong with a URL without connecting.
func Check(url string) error {
	_, err := parseConfig(url)
	return err
}

func open(ctx context.Context, c config) (*Store, error) {
	db := connect(c)
	store, err := start(ctx, db, c)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", c.name(), err), db.Close())
	}
	return store, nil
}

func start(ctx context.Context, db *database, c config) (*Store, error) {
	if err := db.migrate(ctx, c.patience); err != nil {
		return nil, err
	}
	return sqlstore.New(ctx, db, sqlstore.Options{Postgres: true, Patience: c.patience, Poll: c.poll, Listen: listener{c.conn}.run})
}
