package past

import (
	"cmp"
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// Restore plans to bring back a version, a deleted file, or what a folder held.
// The device's name goes into conflict names.
func (r Reader) Restore(ctx context.Context, id core.NodeID, request api.Restore, device string) (Plan, error) {
	now := r.treeAt(present)
	if err := r.load(ctx, now, id); err != nil {
		return Plan{}, err
	}
	n := now.node(id)
	if id == r.space.Root {
		n = &core.Node{ID: id, Kind: core.KindDir}
	}
	switch {
	case n == nil:
		return Plan{}, noNode(id)
	case !request.Version.IsZero():
		return r.restoreVersion(ctx, now, *n, request.Version, device)
	case n.Kind == core.KindDir && (n.Deleted || request.All):
		return r.restoreFolder(ctx, now, n, request.All, device)
	case n.Deleted:
		return r.restoreFile(ctx, now, *n, device)
	case n.Kind == core.KindDir:
		return Plan{}, api.Errorf(api.CodeConflict, "%s is not in the trash; ask for all that was deleted from it, or rewind it", describeFolder(now, n))
	default:
		return Plan{}, api.Errorf(api.CodeConflict, "%q is not in the trash; to get earlier content, name a version from its history", now.path(n))
	}
}

func describeFolder(t *tree, folder *core.Node) string {
	if folder.Name == "" {
		return "the top folder"
	}
	return `the folder "` + string(t.path(folder)) + `"`
}

func (r Reader) restoreVersion(ctx context.Context, now *tree, file core.Node, version core.VersionID, device string) (Plan, error) {
	states, err := r.versions(ctx, file.ID)
	if err != nil {
		return Plan{}, err
	}
	i := slices.IndexFunc(states, func(n core.Node) bool { return n.Version.ID == version })
	if i < 0 {
		return Plan{}, api.Errorf(api.CodeNotFound, "%q has no version %s, or it is no longer kept; choose one from its history", now.path(&file), version)
	}
	file.Version = states[i].Version
	return r.restoreFile(ctx, now, file, device)
}

func (r Reader) restoreFile(ctx context.Context, now *tree, file core.Node, device string) (Plan, error) {
	return r.plan(ctx, now, device, func(d *draft) error {
		if !file.Deleted {
			d.put(file)
			return nil
		}
		d.settle(file)
		return d.checkDepth()
	})
}

func (r Reader) restoreFolder(ctx context.Context, now *tree, folder *core.Node, all bool, device string) (Plan, error) {
	inside, err := r.insideOf(ctx, now, folder, all)
	if err != nil {
		return Plan{}, err
	}
	chosen, total, err := r.chooseDeletions(ctx, now, folder, inside, all)
	if err != nil {
		return Plan{}, err
	}
	// The newest keeps a contested name.
	slices.SortFunc(chosen, func(a, b *core.Node) int { return cmp.Or(cmp.Compare(b.Seq, a.Seq), b.ID.Compare(a.ID)) })
	p, err := r.plan(ctx, now, device, func(d *draft) error {
		if folder.Deleted {
			d.settle(*folder)
		}
		for _, n := range chosen {
			if n.Kind == core.KindDir {
				d.open(n.ID)
			} else {
				d.settle(*n)
			}
		}
		return d.checkDepth()
	})
	switch {
	case err != nil:
		return Plan{}, err
	case p.IsEmpty():
		return Plan{}, api.Errorf(api.CodeConflict, "the trash has nothing from %s, so there is nothing to restore", describeFolder(now, folder))
	case !all:
		p.left = total
		for _, edit := range p.edits {
			if inside(edit.Before) {
				p.left--
			}
		}
	}
	return p, nil
}

// insideOf returns the test of whether a node is below a folder. For all that a live folder
// held, the deleted folders of the same path count as that folder.
func (r Reader) insideOf(ctx context.Context, now *tree, folder *core.Node, all bool) (func(*core.Node) bool, error) {
	if folder.ID == r.space.Root {
		return func(*core.Node) bool { return true }, nil
	}
	tops := map[core.NodeID]bool{folder.ID: true}
	inside := func(n *core.Node) bool {
		for holder := range now.above(n) {
			if tops[holder.ID] {
				return true
			}
		}
		return false
	}
	if !all || folder.Deleted {
		return inside, nil
	}
	path := now.keys(folder)
	return inside, r.scanDeletedNamed(ctx, now, path[len(path)-1], func(n core.Node) {
		if slices.Equal(now.keys(&n), path) {
			tops[n.ID] = true
		}
	})
}
