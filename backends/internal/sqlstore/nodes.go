package sqlstore

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

// nodeColumns are those that the tables nodes and history share.
const nodeColumns = `seq, changed, id, parent, name, kind, deleted,
	version, previous, manifest, size, mtime_ns, exec, device, epoch`

func nodeFields(n *core.Node) fields {
	v := &n.Version
	return fields{
		&n.Seq, timeField{&n.Changed}, idField(n.ID[:]), idField(n.Parent[:]), &n.Name, (*string)(&n.Kind), &n.Deleted,
		idField(v.ID[:]), idField(v.Previous[:]), idField(v.Manifest[:]), &v.Size, &v.ModTime, &v.Exec,
		idField(v.Device[:]), idField(v.Epoch[:]),
	}
}

func (s *Store) ListNodes(ctx context.Context, space core.SpaceID, query core.NodeQuery) (core.NodePage, error) {
	// "seq >= $2" selects nothing more, but lets Postgres use its partial index.
	which := `seq >= $2 AND ($5 OR NOT deleted)`
	values := args{space[:], query.After.Seq, query.After.Node[:], max(query.Limit, 0), query.Deleted}
	if query.OnlyDeleted {
		which, values = `deleted`, values[:4]
	}
	return fetch(ctx, s, Read, "list a space's nodes", func(tx txn, page *core.NodePage) error {
		if err := tx.readSpace(space, &page.Space); err != nil {
			return err
		}
		return collect(tx, `
			SELECT `+nodeColumns+` FROM nodes
			WHERE space = $1 AND (seq, id) > ($2, $3) AND `+which+`
			ORDER BY seq, id LIMIT CAST($4 AS BIGINT)`, // Given a bare $4, SQLite plans again for each value.
			values, nodeFields, &page.Nodes)
	})
}
