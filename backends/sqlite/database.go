package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	modernc "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/craft-cloud/craft-cloud/backends/internal/sqlstore"
	"github.com/craft-cloud/craft-cloud/core"
)

const (
	// With mode=rw, a file that has vanished is an error and not a new, empty database.
	fileOptions = "mode=rw&_busy_timeout=30000&_pragma=temp_store(memory)"

	// A negative cache_size is in KiB. Without fullfsync, macOS leaves a commit in
	// the drive's cache. Rare checkpoints let commits rewrite the same pages in the log.
	writerOptions = "_txlock=immediate&_foreign_keys=1&_journal_mode=WAL&_synchronous=FULL&_pragma=fullfsync(1)" +
		"&_pragma=cache_size(-16384)&_pragma=wal_autocheckpoint(8192)&_pragma=journal_size_limit(67108864)"

	// Every commit empties the readers' caches, so large ones would gain little.
	readerOptions = "_query_only=1&_pragma=cache_size(-2048)"
	readerCount   = 8
)

// database implements [sqlstore.Database]. SQLite admits one writer at a time, and
// queueing for one connection is fairer and faster than its sleeping lock.
type database struct {
	writer  *sql.DB
	readers *sql.DB
}

// connectFile takes an absolute path.
func connectFile(path string) (*database, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: fileOptions}
	writer, err := newPool(uri.String()+"&"+writerOptions, 1)
	if err != nil {
		return nil, err
	}
	readers, err := newPool(uri.String()+"&"+readerOptions, readerCount)
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return &database{writer: writer, readers: readers}, nil
}

func connectMemory() (*database, error) {
	only, err := newPool("file::memory:?_foreign_keys=1&_pragma=temp_store(memory)", 1)
	if err != nil {
		return nil, err
	}
	return &database{writer: only, readers: only}, nil
}

func newPool(dsn string, size int) (*sql.DB, error) {
	plain, err := modernc.NewConnector(dsn)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector{plain})
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool, nil
}

func (db *database) Begin(ctx context.Context, access sqlstore.Access) (*sql.Tx, error) {
	switch access {
	case sqlstore.Read, sqlstore.ReadAll:
		return db.readers.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	case sqlstore.WriteLosable:
		return db.writer.BeginTx(withoutFlush(ctx), nil)
	default:
		return db.writer.BeginTx(ctx, nil)
	}
}

// Close closes the writer last, so that it folds the log into the file.
func (db *database) Close() error { return errors.Join(db.readers.Close(), db.writer.Close()) }

func (db *database) Translate(err error) error {
	failure, ok := errors.AsType[*modernc.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() {
	case codes.SQLITE_CONSTRAINT_UNIQUE, codes.SQLITE_CONSTRAINT_PRIMARYKEY:
		return core.ErrExists
	case codes.SQLITE_CONSTRAINT_FOREIGNKEY:
		return core.ErrNotFound
	case codes.SQLITE_IOERR_SHMSIZE: // how a full disk shows when the log's index must grow
		return fmt.Errorf("%w for the database: %w", core.ErrNoSpace, err)
	}
	switch primary := failure.Code() & 0xff; primary {
	case codes.SQLITE_FULL:
		return fmt.Errorf("%w for the database: %w", core.ErrNoSpace, err)
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		return fmt.Errorf("the database is damaged; restore it from a backup: %w", err)
	case codes.SQLITE_BUSY:
		return fmt.Errorf("another program keeps the database locked; try again when it has finished: %w", err)
	case codes.SQLITE_CANTOPEN, codes.SQLITE_READONLY:
		return fmt.Errorf("check that the database is a file and that this user may write to it and its folder: %w", err)
	}
	return err
}
