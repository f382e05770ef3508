package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

const (
	nodeColumns  = `parent, name, manifest, exec, size, mtime, revision`
	localColumns = `parent, name, manifest, racy, unknown, type, file_id, size, mtime, ctime, perm, mount, lacks`
)

// Save implements [engine.State]. It runs to its end even if ctx is cancelled.
func (d *DB) Save(ctx context.Context, update engine.Update) error {
	ctx = context.WithoutCancel(ctx)
	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return classify("write", err)
	}
	w := &writer{ctx: ctx, tx: tx, prepared: map[string]*sql.Stmt{}}
	w.nodes("remote", update.Rows.Remote)
	w.nodes("synced", update.Rows.Synced)
	w.locals(update.Rows.Local)
	w.traces(update.Rows.Traces)
	w.guarded(update.Rows.Guarded)
	w.chunks(update.Files)
	journal, err := json.Marshal(update.Journal)
	w.exec(`REPLACE INTO journal VALUES (1, ?)`, string(journal))
	if err = errors.Join(w.err, err); err != nil {
		_ = tx.Rollback() // SQLite may have done so itself
		return classify("write", err)
	}
	return classify("write", tx.Commit())
}

// writer runs statements, each prepared once, until one fails.
type writer struct {
	ctx      context.Context
	tx       *sql.Tx
	prepared map[string]*sql.Stmt // the transaction closes them
	err      error
}

func (w *writer) exec(query string, args ...any) {
	if w.err == nil && w.prepared[query] == nil {
		w.prepared[query], w.err = w.tx.PrepareContext(w.ctx, query)
	}
	if w.err == nil {
		_, w.err = w.prepared[query].ExecContext(w.ctx, args...)
	}
}

func (w *writer) nodes(table string, rows []tree.Row[tree.Node]) {
	put := `REPLACE INTO ` + table + ` (id, ` + nodeColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`
	remove := `DELETE FROM ` + table + ` WHERE id = ?`
	for _, row := range rows {
		if n := row.Value; n != nil {
			w.exec(put, row.ID[:], n.Parent[:], n.Name, manifestOrNull(n.Manifest), n.Exec, n.Size, n.ModTime, n.Revision[:])
		} else {
			w.exec(remove, row.ID[:])
		}
	}
}

func (w *writer) locals(rows []tree.Row[tree.Local]) {
	for _, row := range rows {
		l := row.Value
		if l == nil {
			w.exec(`DELETE FROM local WHERE id = ?`, row.ID[:])
			continue
		}
		s := l.Stat
		w.exec(`REPLACE INTO local (id, `+localColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			row.ID[:], l.Parent[:], []byte(l.Name), manifestOrNull(l.Manifest), l.Racy, int64(l.Unknown),
			int64(s.Type), int64(s.ID), s.Size, s.ModTime, s.ChangeTime, int64(s.Perm), s.Mount, int64(s.Lacks))
	}
}

func (w *writer) traces(rows []tree.Row[tree.Trace]) {
	for _, row := range rows {
		if row.Value == nil {
			w.exec(`DELETE FROM traces WHERE id = ?`, row.ID[:])
			continue
		}
		text, err := json.Marshal(row.Value)
		w.err = errors.Join(w.err, err)
		w.exec(`REPLACE INTO traces VALUES (?, ?)`, row.ID[:], string(text))
	}
}

func (w *writer) guarded(rows []tree.Row[struct{}]) {
	for _, row := range rows {
		if row.Value == nil {
			w.exec(`DELETE FROM guarded WHERE id = ?`, row.ID[:])
		} else {
			w.exec(`REPLACE INTO guarded VALUES (?)`, row.ID[:])
		}
	}
}

func manifestOrNull(id core.BlobID) sql.Null[[]byte] {
	return sql.Null[[]byte]{V: id[:], Valid: !id.IsZero()}
}
