package past

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// pagePathBytes ends a page of the trash early if its paths are very long.
const pagePathBytes = 4 << 20

// Trash returns up to limit deleted nodes that follow after, each with the path that it would come back to.
func (r Reader) Trash(ctx context.Context, after core.Cursor, limit int) (api.Trash, error) {
	// One more tells whether this page is the last.
	read, err := r.store.ListNodes(ctx, r.space.ID, core.NodeQuery{After: after, Limit: limit + 1, Deleted: true, OnlyDeleted: true})
	if err != nil {
		return api.Trash{}, err
	}
	now := r.treeAt(present)
	if err := r.loadAbove(ctx, now, read.Nodes); err != nil {
		return api.Trash{}, err
	}
	page, pathBytes := api.Trash{Items: []api.TrashItem{}}, 0
	for i, n := range read.Nodes {
		if i == limit || pathBytes > pagePathBytes {
			page.Next = &after
			break
		}
		item := api.TrashItem{Node: n.ID, Path: now.path(&n), Kind: n.Kind, Size: n.Version.Size, Deleted: n.Changed}
		page.Items, pathBytes = append(page.Items, item), pathBytes+len(item.Path)
		after = n.Cursor()
	}
	return page, nil
}
