package past

import (
	"cmp"
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// keptUncounted is how many nodes a rewind holds before it knows that it is not too large.
const keptUncounted = 50_000

// rewind is what a rewind has read, sorted by what is to become of it.
type rewind struct {
	now, then *tree
	scope     *scope // nil for the whole space

	returning []core.Node  // states of then, with the present version where its content is the same
	made      []*core.Node // live now, and not then
	movedIn   []*core.Node // from outside the scope
}

// Rewind plans to put a path, or the whole space, back as it was at a checkpoint or a time.
// The device's name goes into conflict names.
func (r Reader) Rewind(ctx context.Context, request api.Rewind, device string) (p Plan, err error) {
	var target Target
	if request.Checkpoint != "" {
		target, err = r.AtCheckpoint(ctx, request.Checkpoint)
	} else {
		target, err = r.AtTime(ctx, request.Time)
	}
	if err != nil {
		return Plan{}, err
	}
	p, err = r.planRewind(ctx, request.Path, target.Seq, device)
	p.target = &target
	return p, cmp.Or(r.checkKept(ctx, target.Seq), err)
}

func (r Reader) planRewind(ctx context.Context, path core.Path, seq int64, device string) (p Plan, err error) {
	w := &rewind{now: r.treeAt(present), then: r.treeAt(seq)}
	if path != "" {
		if w.scope, err = r.resolveScope(ctx, path, w.now, w.then); err != nil {
			return Plan{}, err
		}
	}
	if err := r.gather(ctx, w); err != nil {
		return Plan{}, err
	}
	var destinations []core.NodeID
	for _, n := range w.returning {
		destinations = append(destinations, n.Parent)
	}
	for _, n := range w.movedIn {
		destinations = append(destinations, w.then.node(n.ID).Parent)
	}
	if err := r.load(ctx, w.now, destinations...); err != nil {
		return Plan{}, err
	}
	// A folder goes back before what it held.
	slices.SortStableFunc(w.movedIn, func(a, b *core.Node) int {
		return cmp.Compare(w.then.depth(w.then.node(a.ID)), w.then.depth(w.then.node(b.ID)))
	})
	return r.plan(ctx, w.now, device, w.apply)
}

// gather keeps the nodes that a rewind concerns. Once they are many it only counts, and reads the
// rest again if they fit, so that a refusal costs little memory.
func (r Reader) gather(ctx context.Context, w *rewind) error {
	count, rest := 0, changedAfter(w.then.seq)
	err := r.scanConcerned(ctx, w, rest, func(is, was *core.Node) error {
		if count++; count <= keptUncounted {
			w.keep(is, was)
			rest.After = is.Cursor()
		}
		return checkSize(count)
	})
	if err != nil || count <= keptUncounted {
		return err
	}
	return r.scanConcerned(ctx, w, rest, func(is, was *core.Node) error {
		w.keep(is, was)
		return nil
	})
}

func (r Reader) scanConcerned(ctx context.Context, w *rewind, query core.NodeQuery, visit func(is, was *core.Node) error) error {
	return r.scan(ctx, query, func(page []core.Node) error {
		if err := r.loadScope(ctx, w, page); err != nil {
			return err
		}
		return r.compare(ctx, w.now, w.then, page, func(is, was *core.Node) error {
			if !w.concerns(is, was) {
				return nil
			}
			return visit(is, was)
		})
	})
}

// loadScope reads where the folders that now hold a page of nodes were then.
func (r Reader) loadScope(ctx context.Context, w *rewind, page []core.Node) error {
	if w.scope == nil {
		return nil
	}
	if err := r.loadAbove(ctx, w.now, page); err != nil {
		return err
	}
	var folders []core.NodeID
	for i := range page {
		for folder := range w.now.above(&page[i]) {
			if _, known := w.then.nodes[folder.ID]; !known {
				folders = append(folders, folder.ID)
			}
		}
	}
	return r.load(ctx, w.then, folders...)
}

// concerns reports whether a node that has changed is to change again.
func (w *rewind) concerns(is, was *core.Node) bool {
	switch {
	case w.scope != nil && w.scope.isTop(is.ID):
		return false
	case w.wasInside(was):
		back := withContentOf(*was, is)
		return differs(is, &back)
	default:
		return !is.Deleted && w.isInside(is) && (!isLive(was) || was.Place != is.Place)
	}
}

func (w *rewind) keep(is, was *core.Node) {
	switch is = w.now.add(*is); {
	case w.wasInside(was):
		w.returning = append(w.returning, withContentOf(*was, is))
	case isLive(was):
		w.then.add(*was)
		w.movedIn = append(w.movedIn, is)
	default:
		w.made = append(w.made, is)
	}
}

// withContentOf spares a file a new version if it already has the old content.
func withContentOf(was core.Node, is *core.Node) core.Node {
	if a, b := was.Version, is.Version; a.Manifest == b.Manifest && a.ModTime == b.ModTime && a.Exec == b.Exec {
		was.Version = is.Version
	}
	return was
}

func (w *rewind) wasInside(was *core.Node) bool {
	return isLive(was) && (w.scope == nil || w.then.isBelow(was, w.scope.old))
}

// isInside also holds for what would come back inside with a folder that was moved out.
func (w *rewind) isInside(is *core.Node) bool {
	if w.scope == nil {
		return true
	}
	for folder := range w.now.above(is) {
		if w.scope.isTop(folder.ID) || w.wasInside(w.then.node(folder.ID)) {
			return true
		}
	}
	return false
}

func (w *rewind) apply(d *draft) error {
	for _, n := range slices.Concat(w.made, w.movedIn) {
		d.trash(*n)
	}
	for _, n := range w.returning {
		d.put(n)
	}
	if w.scope == nil {
		return nil
	}
	if err := w.placeTop(d); err != nil {
		return err
	}
	// All have a place in the end, so each counts as live while the others look for theirs.
	for _, n := range w.movedIn {
		d.add(*n)
	}
	var staying []*core.Node
	for _, n := range w.movedIn {
		if !w.sendBack(d, *n) {
			staying = append(staying, n)
		}
	}
	for _, n := range staying {
		d.settle(*n)
	}
	return d.checkDepth()
}

// placeTop deals with the file or folder that the path names.
func (w *rewind) placeTop(d *draft) error {
	if w.scope.leaves != nil {
		d.trash(*w.scope.leaves)
	}
	top := w.scope.top
	if top == nil {
		return nil
	}
	for folder := range w.now.above(top) {
		if folder.ID == top.ID || w.wasInside(w.then.node(folder.ID)) {
			return api.Errorf(api.CodeConflict,
				"%q would end up inside itself, since it held %q at that time; move it out first, or rewind a folder that holds both", top.Name, w.now.path(folder))
		}
	}
	d.trash(*top)
	d.settle(*top)
	return nil
}

// sendBack moves a node to its old place, if that is free and can hold it.
func (w *rewind) sendBack(d *draft, n core.Node) bool {
	n.Place = w.then.node(n.ID).Place
	if n.Parent != d.root && !isLive(d.node(n.Parent)) || d.isBelow(&n, n.ID) || d.depth(&n) > core.MaxDepth || d.holder(n.Place) != nil {
		return false
	}
	d.put(n)
	return true
}
