package past

import (
	"context"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

const (
	maxPathBytes = (core.MaxDepth + 1) * (names.MaxBytes + 1)
	// maxNamesakes bounds how many deleted nodes of the right name are traced to their old paths.
	maxNamesakes = 100
)

// CleanPath returns a path as it would be stored, or says why nothing can have it.
func CleanPath(typed core.Path) (core.Path, error) {
	if len(typed) > maxPathBytes {
		return "", api.Errorf(api.CodeTooLarge, "the path is over the limit of %d bytes", maxPathBytes)
	}
	path := core.Path(norm.NFC.String(string(typed)))
	for _, name := range path.Names() {
		if name == "" {
			return "", api.Errorf(api.CodeInvalid, "no synced file has the path %.300q: a name in it is empty; put one slash between names, and none at either end", typed)
		}
		if err := names.Check(name); err != nil {
			return "", api.Errorf(api.CodeInvalid, "no synced file has the path %.300q: the name %.*q %v", typed, names.MaxBytes, name, err)
		}
	}
	return path, nil
}

func parsePath(typed core.Path) (keys, error) {
	path, err := CleanPath(typed)
	return keysOf(path), err
}

// Lookup finds the node at a path, or else the one that was deleted there last.
func (r Reader) Lookup(ctx context.Context, path core.Path) (api.Found, error) {
	if path == "" {
		return api.Found{Node: r.space.Root, Kind: core.KindDir}, nil
	}
	wanted, err := parsePath(path)
	if err != nil {
		return api.Found{}, err
	}
	n, err := r.findLive(ctx, wanted)
	if n == nil && err == nil {
		n, err = r.findDeleted(ctx, wanted)
	}
	switch {
	case err != nil:
		return api.Found{}, err
	case n == nil:
		return api.Found{}, api.Errorf(api.CodeNotFound, "the server has nothing at %.300q, not in the trash either; check the path", path)
	}
	return api.Found{Node: n.ID, Kind: n.Kind, Deleted: n.Deleted}, nil
}

func (r Reader) findLive(ctx context.Context, path keys) (*core.Node, error) {
	return r.descend(ctx, path, present, nil)
}

// findAt finds the node that had a path at a commit.
func (r Reader) findAt(ctx context.Context, path keys, seq int64) (*core.Node, error) {
	changed := map[core.Slot]core.Node{}
	err := r.scan(ctx, changedAfter(seq), func(page []core.Node) error {
		states, err := r.statesAt(ctx, seq, page)
		for _, n := range states {
			if slot := commit.SlotOf(n.Place); !n.Deleted && slices.Contains(path, slot.Key) {
				changed[slot] = n
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.descend(ctx, path, seq, changed)
}

// descend follows a path at a commit, given the slots that the nodes changed since then had.
func (r Reader) descend(ctx context.Context, path keys, seq int64, changed map[core.Slot]core.Node) (*core.Node, error) {
	n := core.Node{ID: r.space.Root}
	for _, key := range path {
		slot := core.Slot{Parent: n.ID, Key: key}
		if was, ok := changed[slot]; ok {
			n = was
			continue
		}
		found, err := r.holders(ctx, slot)
		if err != nil || len(found) == 0 || found[0].Seq > seq {
			return nil, err
		}
		n = found[0].Node
	}
	return &n, nil
}

// findDeleted finds the newest deletion that the trash lists at a path. Failing that, it
// looks for one that had the path when it was deleted, before a folder above it moved.
func (r Reader) findDeleted(ctx context.Context, path keys) (*core.Node, error) {
	var newest *core.Node
	var namesakes []core.Node
	now := r.treeAt(present)
	err := r.scanDeletedNamed(ctx, now, path[len(path)-1], func(n core.Node) {
		if slices.Equal(now.keys(&n), path) {
			newest = &n
		}
		namesakes = append(namesakes[max(len(namesakes)+1-maxNamesakes, 0):], n)
	})
	if newest != nil || err != nil {
		return newest, err
	}
	for _, n := range slices.Backward(namesakes) {
		then := r.treeAt(n.Seq - 1)
		if err := r.load(ctx, then, n.Parent); err != nil {
			return nil, err
		}
		if slices.Equal(then.keys(&n), path) {
			return &n, nil
		}
	}
	return nil, nil
}

// scanDeletedNamed visits the deleted nodes whose name folds to key, oldest first.
func (r Reader) scanDeletedNamed(ctx context.Context, now *tree, key string, visit func(core.Node)) error {
	return r.scan(ctx, deletedAfter(0), func(page []core.Node) error {
		page = slices.DeleteFunc(page, func(n core.Node) bool { return names.Fold(n.Name) != key })
		if err := r.loadAbove(ctx, now, page); err != nil {
			return err
		}
		for _, n := range page {
			visit(n)
		}
		return nil
	})
}
