package past

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// Ops returns the plan as a live space takes it. Names may clash on the way, which only the end
// decides there. But no folder is ever inside itself, and none is deleted before what it held.
func (p Plan) Ops() (ops []api.Op) {
	type step struct {
		commit.Edit
		stage, depth int
	}
	var steps []step
	for _, edit := range p.edits {
		switch was, is := edit.Before, edit.After; {
		case !is.Deleted:
			steps = append(steps, step{edit, 2, len(p.after.path(is).Names())})
		case was.Deleted:
		case was.Kind == core.KindDir:
			steps = append(steps, step{edit, 3, -len(p.before.path(was).Names())})
		default:
			steps = append(steps, step{edit, 1, 0})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Or(a.stage-b.stage, a.depth-b.depth) })
	for _, s := range steps {
		ops = append(ops, opsOf(*s.Before, *s.After)...)
	}
	return ops
}

func opsOf(was, is core.Node) (ops []api.Op) {
	version := api.NewVersion{ID: is.Version.ID, Manifest: is.Version.Manifest, ModTime: is.Version.ModTime, Exec: is.Version.Exec}
	reverted := is.Version.ID != was.Version.ID
	if reverted {
		version.ID = core.NewID[core.VersionID]()
	}
	switch {
	case is.Deleted:
		return []api.Op{{Kind: api.OpDelete, Node: is.ID, Base: was.Version.ID}}
	case was.Deleted && is.Kind == core.KindDir:
		return []api.Op{{Kind: api.OpMkdir, Node: is.ID, To: is.Place}}
	case was.Deleted:
		return []api.Op{{Kind: api.OpCreate, Node: is.ID, To: is.Place, Version: version}}
	}
	if was.Place != is.Place {
		ops = append(ops, api.Op{Kind: api.OpMove, Node: is.ID, From: was.Place, To: is.Place})
	}
	if reverted {
		ops = append(ops, api.Op{Kind: api.OpUpdate, Node: is.ID, Base: was.Version.ID, Version: version})
	}
	return ops
}
