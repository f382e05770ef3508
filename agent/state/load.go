package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/agent/internal/database"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Load implements [engine.State].
func (d *DB) Load(ctx context.Context) (rows tree.Rows, journal engine.Journal, err error) {
	l := loader{ctx: context.WithoutCancel(ctx), db: d.db}
	rows.Remote = readRecords(&l, "remote", decodeNode, func(*tree.Row[tree.Node]) {})
	// Nearly every node is the same in all three, so they share what they can.
	remote := finder{rows: rows.Remote}
	rows.Synced = readRecords(&l, "synced", decodeNode, func(row *tree.Row[tree.Node]) {
		if same := remote.find(row.ID); same != nil && *same == *row.Value {
			row.Value = same
		}
	})
	remote = finder{rows: rows.Remote}
	rows.Local = readRecords(&l, "local", decodeLocal, func(row *tree.Row[tree.Local]) {
		if same := remote.find(row.ID); same != nil && same.Name == row.Value.Name {
			row.Value.Name = same.Name
		}
	})
	l.each(`SELECT id, trace FROM traces`, func(r *sql.Rows) error {
		row := tree.Row[tree.Trace]{Value: &tree.Trace{}}
		var text []byte
		err := r.Scan(fixed(row.ID[:]), &text)
		rows.Traces = append(rows.Traces, row)
		return errors.Join(err, json.Unmarshal(text, row.Value))
	})
	l.each(`SELECT id FROM guarded`, func(r *sql.Rows) error {
		row := tree.Row[struct{}]{Value: &struct{}{}}
		err := r.Scan(fixed(row.ID[:]))
		rows.Guarded = append(rows.Guarded, row)
		return err
	})
	l.each(`SELECT id, choice FROM choices`, func(r *sql.Rows) error {
		row := tree.Row[tree.Choice]{Value: new(tree.Choice)}
		err := r.Scan(fixed(row.ID[:]), row.Value)
		rows.Choices = append(rows.Choices, row)
		return err
	})
	journal = l.journal()
	return rows, journal, l.err
}

// loader runs queries until one fails.
type loader struct {
	ctx context.Context
	db  *sql.DB
	err error
}

func (l *loader) each(query string, scan func(*sql.Rows) error, args ...any) {
	if l.err != nil {
		return
	}
	rows, err := l.db.QueryContext(l.ctx, query, args...)
	if err != nil {
		l.err = classify("read", err)
		return
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			l.err = fmt.Errorf("%w: %w", engine.ErrDamagedState, err)
			return
		}
	}
	l.err = classify("read", rows.Err())
}

func (l *loader) journal() (journal engine.Journal) {
	l.each(`SELECT journal FROM journal`, func(r *sql.Rows) error {
		var text []byte
		return errors.Join(r.Scan(&text), json.Unmarshal(text, &journal))
	})
	return journal
}

// readRecords returns a table in order of ID, each row having passed through adjust.
func readRecords[V tree.Node | tree.Local](l *loader, table string, decode func([]byte, *V) error, adjust func(*tree.Row[V])) (rows []tree.Row[V]) {
	var id core.NodeID
	var record sql.RawBytes
	into := []any{fixed(id[:]), &record}
	l.each(`SELECT id, record FROM `+table+` ORDER BY id`, func(r *sql.Rows) error {
		value := new(V)
		if err := errors.Join(r.Scan(into...), decode(record, value)); err != nil {
			return err
		}
		rows = append(rows, tree.Row[V]{ID: id, Value: value})
		adjust(&rows[len(rows)-1])
		return nil
	})
	return rows
}

// finder looks up rising IDs in rows that are in order.
type finder struct{ rows []tree.Row[tree.Node] }

func (f *finder) find(id core.NodeID) *tree.Node {
	for len(f.rows) > 0 && f.rows[0].ID.Compare(id) < 0 {
		f.rows = f.rows[1:]
	}
	if len(f.rows) > 0 && f.rows[0].ID == id {
		return f.rows[0].Value
	}
	return nil
}

type fixed = database.Fixed
