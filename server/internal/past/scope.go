package past

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// scope is what the path of a rewind names.
type scope struct {
	old     core.NodeID // whose contents of then come back
	current core.NodeID // the same, unless another has been made in its stead
	top     *core.Node  // the state that old gets, if it was live then
	leaves  *core.Node  // goes to the trash
}

func (s *scope) isTop(id core.NodeID) bool { return id == s.old || id == s.current }

// resolveScope looks for a path now, in the old tree and in the trash, in that order.
func (r Reader) resolveScope(ctx context.Context, path core.Path, now, then *tree) (*scope, error) {
	wanted, err := parsePath(path)
	if err != nil {
		return nil, err
	}
	named, err := r.findLive(ctx, wanted)
	if err != nil {
		return nil, err
	}
	var old *core.Node
	if named != nil {
		if err := r.load(ctx, then, named.ID); err != nil {
			return nil, err
		}
		old = then.node(named.ID)
	}
	if !isLive(old) {
		if old, err = r.findAt(ctx, wanted, then.seq); err != nil {
			return nil, err
		}
	}
	if named == nil && old == nil {
		if named, err = r.findDeleted(ctx, wanted); err != nil {
			return nil, err
		}
		if named == nil {
			return nil, api.Errorf(api.CodeNotFound, "there is nothing at %.300q now, at that time or in the trash; check the path", path)
		}
	}
	return r.loadTops(ctx, named, old, now, then)
}

// loadTops makes a scope of the node that a path names now and the one that stood for it then.
// Either may be nil.
func (r Reader) loadTops(ctx context.Context, named, old *core.Node, now, then *tree) (*scope, error) {
	var s scope
	var ids []core.NodeID
	for _, n := range []*core.Node{named, old} {
		if n != nil {
			ids = append(ids, n.ID, n.Parent)
		}
	}
	if err := r.load(ctx, now, ids...); err != nil {
		return nil, err
	}
	s.current, s.old = ids[0], ids[len(ids)-2]
	if err := r.load(ctx, then, s.old); err != nil {
		return nil, err
	}
	is, was := now.node(s.old), then.node(s.old)
	if is == nil {
		return nil, core.ErrStale // purged just now
	}
	if isLive(named) && (s.current != s.old || !isLive(was) && named.Kind == core.KindFile) {
		s.leaves = named
	}
	if !isLive(was) {
		return &s, nil
	}
	s.top = new(withContentOf(*was, is))
	switch {
	case named != nil:
		s.top.Place = named.Place
	case !is.Deleted:
		s.top.Place = is.Place
	}
	var folders []core.NodeID
	for folder := range now.above(s.top) {
		folders = append(folders, folder.ID)
	}
	return &s, r.load(ctx, then, folders...)
}
