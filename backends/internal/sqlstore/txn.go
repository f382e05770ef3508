package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
)

type (
	// args are the values of $1, $2 and so on.
	args []any
	// fields are where the columns of a row go.
	fields []any
)

// txn is a transaction with the context of the call that began it.
type txn struct {
	ctx      context.Context
	tx       *sql.Tx
	watch    *watchdog
	postgres bool
}

func (t txn) exec(query string, values args) error {
	_, err := t.tx.ExecContext(t.ctx, query, values...)
	return err
}

// count runs a statement and returns how many rows it changed.
func (t txn) count(query string, values args) (int64, error) {
	result, err := t.tx.ExecContext(t.ctx, query, values...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// update runs a statement, and is ErrNotFound if it matched no row.
func (t txn) update(query string, values args) error {
	matched, err := t.count(query, values)
	if err == nil && matched == 0 {
		return core.ErrNotFound
	}
	return err
}

// one reads a single row, and is ErrNotFound if there is none.
func (t txn) one(query string, values args, into ...any) error {
	err := t.tx.QueryRowContext(t.ctx, query, values...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return core.ErrNotFound
	}
	return err
}

// each reads every row into the same fields, and calls found after each.
func (t txn) each(query string, values args, into fields, found func()) error {
	rows, err := t.tx.QueryContext(t.ctx, query, values...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		found()
	}
	return rows.Err()
}

// collect appends every row to list.
func collect[T any](t txn, query string, values args, fieldsOf func(*T) fields, list *[]T) error {
	var row T
	return t.each(query, values, fieldsOf(&row), func() { *list = append(*list, row) })
}
