// Package sqlite is the default [core.MetaStore]: one SQLite file on a local
// disk, which several processes may use at once.
//
// It holds what is particular to SQLite: the schema, connections and error
// codes. The queries are in backends/internal/sqlstore.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/craft-cloud/craft-cloud/backends/internal/folder"
	"github.com/craft-cloud/craft-cloud/backends/internal/sqlstore"
)

// Store implements [core.MetaStore].
type Store = sqlstore.Store

// Open opens the database at path, creating and migrating it as needed. Beside
// it go files whose names add -wal, -shm and -lock. Only the owner can read them.
func Open(ctx context.Context, path string) (*Store, error) {
	store, err := openFile(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open database %s: %w", path, err)
	}
	return store, nil
}

// OpenMemory returns an empty store that lasts until it is closed. It has one
// connection and so never waits for a lock, which suits testing/synctest.
func OpenMemory(ctx context.Context) (*Store, error) {
	db, err := connectMemory()
	if err != nil {
		return nil, err
	}
	return start(ctx, db)
}

func openFile(ctx context.Context, path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := folder.MakeAll(filepath.Dir(path)); err != nil {
		return nil, err
	}

	// Neither the switch to WAL nor goose copes with a rival, so openers take turns.
	turn := flock.New(path+"-lock", flock.SetPermissions(0o600))
	if _, err := turn.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	defer turn.Close()

	if err := createPrivate(path); err != nil {
		return nil, err
	}
	db, err := connectFile(path)
	if err != nil {
		return nil, err
	}
	return start(ctx, db)
}

// createPrivate makes the file before SQLite would make it readable by all. It
// never opens one that exists: closing that would drop this process's locks on it.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), folder.Flush(filepath.Dir(path)))
}

func start(ctx context.Context, db *database) (*Store, error) {
	if err := migrate(ctx, db.writer); err != nil {
		return nil, errors.Join(db.Translate(err), db.Close())
	}
	store, err := sqlstore.New(ctx, db, sqlstore.Options{})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return store, nil
}
