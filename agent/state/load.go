package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Load implements [engine.State].
func (d *DB) Load(ctx context.Context) (rows tree.Rows, journal engine.Journal, err error) {
	l := loader{ctx: context.WithoutCancel(ctx), db: d.db}
	l.each(`SELECT id, `+nodeColumns+` FROM remote`, func(r *sql.Rows) error { return scanNode(r, &rows.Remote) })
	l.each(`SELECT id, `+nodeColumns+` FROM synced`, func(r *sql.Rows) error { return scanNode(r, &rows.Synced) })
	l.each(`SELECT id, `+localColumns+` FROM local`, func(r *sql.Rows) error { return scanLocal(r, &rows.Local) })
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
	l.each(`SELECT journal FROM journal`, func(r *sql.Rows) error {
		var text []byte
		return errors.Join(r.Scan(&text), json.Unmarshal(text, &journal))
	})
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

func scanNode(r *sql.Rows, into *[]tree.Row[tree.Node]) error {
	var id core.NodeID
	n := &tree.Node{}
	err := r.Scan(fixed(id[:]), fixed(n.Parent[:]), &n.Name, fixed(n.Manifest[:]), &n.Exec, &n.Size, &n.ModTime, fixed(n.Revision[:]))
	n.Dir = n.Manifest.IsZero()
	*into = append(*into, tree.Row[tree.Node]{ID: id, Value: n})
	return err
}

func scanLocal(r *sql.Rows, into *[]tree.Row[tree.Local]) error {
	var id core.NodeID
	var file int64
	l := &tree.Local{}
	s := &l.Stat
	err := r.Scan(fixed(id[:]), fixed(l.Parent[:]), &l.Name, fixed(l.Manifest[:]), &l.Racy, &l.Unknown,
		&s.Type, &file, &s.Size, &s.ModTime, &s.ChangeTime, &s.Perm, &s.Mount, &s.Lacks)
	s.ID = core.FileID(file)
	*into = append(*into, tree.Row[tree.Local]{ID: id, Value: l})
	return err
}

// fixed scans an ID into its array. NULL leaves it zero.
type fixed []byte

func (f fixed) Scan(value any) error {
	stored, _ := value.([]byte)
	if value != nil && len(stored) != len(f) {
		return fmt.Errorf("an ID has %d bytes, not %d", len(stored), len(f))
	}
	copy(f, stored)
	return nil
}
