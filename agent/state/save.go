package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Save implements [engine.State]. It runs to its end even if ctx is cancelled.
func (d *DB) Save(ctx context.Context, update engine.Update) error {
	return d.write(context.WithoutCancel(ctx), func(w *writer) {
		writeRecords(w, "remote", update.Rows.Remote, encodeNode)
		writeRecords(w, "synced", update.Rows.Synced, encodeNode)
		writeRecords(w, "local", update.Rows.Local, encodeLocal)
		w.traces(update.Rows.Traces)
		w.guarded(update.Rows.Guarded)
		w.choices(update.Rows.Choices)
		w.chunks(d.unwritten.due(update.Files))
		journal, err := json.Marshal(update.Journal)
		w.exec(`REPLACE INTO journal VALUES (1, ?)`, string(journal))
		w.err = errors.Join(w.err, err)
	})
}

func (d *DB) write(ctx context.Context, statements func(*writer)) error {
	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return classify("write", err)
	}
	w := &writer{ctx: ctx, tx: tx, prepared: map[string]*sql.Stmt{}}
	if statements(w); w.err != nil {
		_ = tx.Rollback() // SQLite may have done so itself
		return classify("write", w.err)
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

// rowsAtOnce is how many rows a statement takes, when there are that many.
const rowsAtOnce = 32

// bulk runs a statement for many rows. It must be ended.
type bulk struct {
	*writer
	one, many string
	width     int
	values    []any
}

// bulk takes a statement, with %s where its rows go, and the form of one row.
func (w *writer) bulk(statement, row string) *bulk {
	rows := row + strings.Repeat(", "+row, rowsAtOnce-1)
	return &bulk{writer: w, one: fmt.Sprintf(statement, row), many: fmt.Sprintf(statement, rows), width: strings.Count(row, "?")}
}

func (b *bulk) add(row ...any) {
	if b.values = append(b.values, row...); len(b.values) == rowsAtOnce*b.width {
		b.exec(b.many, b.values...)
		b.values = b.values[:0]
	}
}

func (b *bulk) end() {
	for row := range slices.Chunk(b.values, b.width) {
		b.exec(b.one, row...)
	}
}

func writeRecords[V tree.Node | tree.Local](w *writer, table string, rows []tree.Row[V], encode func(*V) []byte) {
	put := w.bulk(`REPLACE INTO `+table+` VALUES %s`, `(?, ?)`)
	remove := w.bulk(`DELETE FROM `+table+` WHERE id IN (%s)`, `?`)
	for i := range rows {
		if row := &rows[i]; row.Value != nil {
			put.add(row.ID[:], encode(row.Value))
		} else {
			remove.add(row.ID[:])
		}
	}
	put.end()
	remove.end()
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

func (w *writer) choices(rows []tree.Row[tree.Choice]) {
	for _, row := range rows {
		if row.Value == nil {
			w.exec(`DELETE FROM choices WHERE id = ?`, row.ID[:])
		} else {
			w.exec(`REPLACE INTO choices VALUES (?, ?)`, row.ID[:], *row.Value)
		}
	}
}
