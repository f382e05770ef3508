package replica

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/craft-cloud/craft-cloud/agent/internal/database"
)

//go:embed migrations/*.sql
var embedded embed.FS

// ErrDamaged means that the replica's own file is.
var ErrDamaged = errors.New("the replica's file is damaged")

// file runs statements, each prepared once, until one fails. After that it runs none and
// finds no rows, so that its user needs to look at err only when the work is done.
type file struct {
	db       *sql.DB // has one connection, and no statement is ever cancelled, so BEGIN and COMMIT meet the same one
	prepared map[string]*sql.Stmt
	lazy     bool // a commit is not flushed
	err      error
}

func openFile(ctx context.Context, path string) (*file, error) {
	db, err := database.Open(ctx, database.File(path, 4<<10), embedded)
	if err != nil {
		return nil, classify(err)
	}
	return &file{db: db, prepared: map[string]*sql.Stmt{}}, nil
}

func classify(err error) error { return database.Classify(err, ErrDamaged, "use the replica's file") }

// Unsent counts the ops in the outbox of a replica that is not open.
func Unsent(ctx context.Context, path string) (int, error) {
	if _, err := os.Stat(path); err != nil {
		return 0, err
	}
	f, err := openFile(ctx, path)
	if err != nil {
		return 0, err
	}
	count := f.number(`SELECT count(*) FROM outbox`)
	return int(count), errors.Join(f.err, f.db.Close())
}

// durability is whether a transaction is flushed. One that is not is made durable by the next that is.
type durability bool

const (
	flushed durability = true
	lazily  durability = false
)

func (f *file) begin(d durability) {
	if f.err = nil; f.lazy != (d == lazily) {
		level := map[durability]string{flushed: "FULL", lazily: "NORMAL"}[d]
		_, err := f.db.ExecContext(context.Background(), `PRAGMA synchronous = `+level) // it acts as it is prepared
		if f.check(err) {
			f.lazy = d == lazily
		}
	}
	f.exec(`BEGIN`)
}

func (f *file) end() error {
	if f.exec(`COMMIT`); f.err != nil {
		_, _ = f.db.ExecContext(context.Background(), `ROLLBACK`) // SQLite may have done so itself
	}
	return f.err
}

// check notes a failure of SQLite's, and reports whether all is well.
func (f *file) check(err error) bool {
	if err != nil && f.err == nil {
		f.err = classify(err)
	}
	return f.err == nil
}

// sound is check for a failure to make sense of what is stored.
func (f *file) sound(err error) bool {
	if err != nil && f.err == nil {
		f.err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return f.err == nil
}

func (f *file) statement(query string) *sql.Stmt {
	if f.err == nil && f.prepared[query] == nil {
		if statement, err := f.db.PrepareContext(context.Background(), query); f.check(err) { //nolint:sqlclosecheck // closing the file does
			f.prepared[query] = statement
		}
	}
	return f.prepared[query]
}

func (f *file) exec(query string, args ...any) {
	if statement := f.statement(query); f.err == nil {
		_, err := statement.ExecContext(context.Background(), args...)
		f.check(err)
	}
}

// each scans every row into the same places, and calls visit, which must run no statement.
func (f *file) each(query string, args, into []any, visit func()) {
	statement := f.statement(query)
	if f.err != nil {
		return
	}
	rows, err := statement.QueryContext(context.Background(), args...)
	if !f.check(err) {
		return
	}
	defer rows.Close()
	for rows.Next() && f.sound(rows.Scan(into...)) {
		visit()
	}
	f.check(rows.Err())
}

// row reports whether there is one.
func (f *file) row(query string, args []any, into ...any) (found bool) {
	f.each(query, args, into, func() { found = true })
	return found
}

// number is zero if there is no row, or if it is NULL.
func (f *file) number(query string, args ...any) int64 {
	var n sql.NullInt64
	f.row(query, args, &n)
	return n.Int64
}

// column returns the one column of every row.
func (f *file) column(query string, args ...any) (all [][]byte) {
	var data []byte
	f.each(query, args, []any{&data}, func() { all = append(all, data) })
	return all
}

func encodeJSON[T any](value T) string {
	text, _ := json.Marshal(value) // the stored types always encode
	return string(text)
}

func decodeJSON[T any](f *file, text []byte) (value T) {
	f.sound(json.Unmarshal(text, &value))
	return value
}

type fixed = database.Fixed
