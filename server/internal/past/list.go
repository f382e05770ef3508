package past

import (
	"context"
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

var errPageFull = errors.New("the page is full")

// Tree lists what a folder holds at a version, or a file by itself.
func (r Reader) Tree(ctx context.Context, q Query) (api.Tree, error) {
	s, c, err := r.begin(ctx, "tree", q)
	if err != nil {
		return api.Tree{}, err
	}
	w := walk{Snapshot: s, query: q, entries: []api.Entry{}}
	listing := api.Listing{Version: s.Version}
	if err = w.run(ctx, c.After.Node); errors.Is(err, errPageFull) {
		c.After.Node = w.entries[len(w.entries)-1].ID
		listing.Next, err = c.String(), nil
	}
	return api.Tree{Listing: listing, Nodes: w.entries}, s.Vouch(ctx, err)
}

// walk fills one page of a tree, depth first.
type walk struct {
	Snapshot
	query   Query
	entries []api.Entry
}

func (w *walk) run(ctx context.Context, last core.NodeID) error {
	top, err := w.Find(ctx, w.query.Path)
	switch {
	case err != nil:
		return err
	case !last.IsZero():
		return w.resume(ctx, top, last)
	case top.Kind == core.KindFile:
		w.entries = append(w.entries, top.entry())
		return nil
	}
	return w.list(ctx, top, 0, "")
}

// resume lists what the last node holds, and then the rest of each folder above it.
func (w *walk) resume(ctx context.Context, top Item, last core.NodeID) error {
	t := w.r.treeAt(w.seq)
	if err := w.r.load(ctx, t, last); err != nil {
		return err
	}
	var chain []Item
	for n := range t.upFrom(last) {
		if n.ID == top.ID {
			break
		}
		chain = append(chain, Item{*n, t.path(n)})
	}
	if len(chain) == 0 || chain[len(chain)-1].Parent != top.ID {
		return badCursor()
	}
	after := ""
	for i, item := range append(chain, top) {
		if err := w.list(ctx, item, len(chain)-i, after); err != nil {
			return err
		}
		after = item.Name
	}
	return nil
}

// list adds what follows a name in a folder that is depth levels below the top.
func (w *walk) list(ctx context.Context, folder Item, depth int, after string) error {
	if folder.Kind != core.KindDir || w.query.Depth > 0 && depth >= w.query.Depth {
		return nil
	}
	batch := min(w.query.Limit-len(w.entries)+1, core.MaxRecords) // One more tells whether this page is the last.
	return w.Children(ctx, folder.ID, after, batch, func(n core.Node) error {
		if len(w.entries) == w.query.Limit {
			return errPageFull
		}
		item := Item{n, folder.Path.Join(n.Name)}
		w.entries = append(w.entries, item.entry())
		return w.list(ctx, item, depth+1, "")
	})
}
