package state

import (
	"context"
	"database/sql"
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// InUse hands over each file of the saved synced tree, and returns a position that the
// saved remote tree had reached by then. Any goroutine may call it.
func (d *DB) InUse(ctx context.Context, each func(core.NodeID, tree.Node)) (core.Position, error) {
	l := loader{ctx: context.WithoutCancel(ctx), db: d.db}
	journal := l.journal()
	var id core.NodeID
	var record sql.RawBytes
	l.each(`SELECT id, record FROM synced`, func(r *sql.Rows) error {
		var node tree.Node
		err := errors.Join(r.Scan(fixed(id[:]), &record), decodeNode(record, &node))
		if err == nil && !node.Dir {
			each(id, node)
		}
		return err
	})
	return journal.Seen, l.err
}
