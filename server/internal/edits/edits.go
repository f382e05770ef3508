// Package edits turns a script's edits, which name paths in a base version, into
// operations on nodes.
//
// [Translate] reads only the base, and gives each operation the state that its author
// saw as its condition. Whoever orders the space's changes then judges them: for a
// personal space that is package commit, after [Plan.Share] and [Plan.Forgive] have taken
// out what others did meanwhile. What the client got wrong comes back as an *api.Error.
package edits

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// Translate plans edits that have passed [Clean], and whose content is all in blobs.
func Translate(ctx context.Context, base past.Snapshot, edits []api.Edit, now time.Time) (*Plan, error) {
	t := translation{draft: newDraft(base), plan: &Plan{base: base, Nodes: make([]core.NodeID, len(edits))}, now: now}
	if err := base.Vouch(ctx, t.run(ctx, edits)); err != nil {
		return nil, err
	}
	return t.plan, nil
}

// misfit is why an edit does not fit the base. Later ones are judged as if it had not been sent.
type misfit struct {
	reason api.ConflictReason
	path   core.Path
}

func (m misfit) Error() string { return string(m.reason) }

type translation struct {
	*draft
	plan    *Plan
	now     time.Time
	index   int // of the edit at hand
	deleted int
}

func (t *translation) run(ctx context.Context, edits []api.Edit) (err error) {
	if err := t.prefetch(ctx, edits); err != nil {
		return err
	}
	var conflicts []api.Conflict
	for i, e := range edits {
		t.index = i
		t.plan.Nodes[i], err = t.apply(ctx, e)
		if m, ok := errors.AsType[misfit](err); ok {
			conflicts = append(conflicts, api.Conflict{Op: i, Node: e.Node, Path: m.path, Reason: m.reason})
		} else if err != nil {
			return err
		}
	}
	if conflicts != nil {
		return refuse(conflicts, "the base", "correct the request")
	}
	return nil
}

func (t *translation) apply(ctx context.Context, e api.Edit) (core.NodeID, error) {
	if e.Kind == api.EditCreate || e.Kind == api.EditMkdir {
		return t.add(ctx, e)
	}
	n, err := t.subject(ctx, e)
	if err != nil {
		return core.NodeID{}, err
	}
	switch e.Kind {
	case api.EditSetContent:
		return n.ID, t.setContent(n, e)
	case api.EditMove:
		return n.ID, t.move(ctx, n, e.To)
	default:
		return n.ID, t.delete(ctx, n)
	}
}

func (t *translation) emit(op api.Op, path core.Path) {
	t.plan.Ops = append(t.plan.Ops, op)
	t.plan.origins = append(t.plan.origins, origin{t.index, path})
}

func (t *translation) add(ctx context.Context, e api.Edit) (core.NodeID, error) {
	to, err := t.destination(ctx, e.Path)
	switch {
	case err != nil:
		return core.NodeID{}, err
	case to.holder != nil && to.holder.Kind == core.KindDir && e.Kind == api.EditMkdir:
		return to.holder.ID, nil
	case to.holder != nil:
		return core.NodeID{}, misfit{api.ConflictNameTaken, e.Path}
	}
	n := core.Node{ID: core.NewID[core.NodeID](), Place: to.Place, Kind: core.KindDir}
	op := api.Op{Kind: api.OpMkdir, Node: n.ID, To: to.Place}
	if e.Kind == api.EditCreate {
		n.Kind = core.KindFile
		op.Kind, op.Version = api.OpCreate, t.newVersion(&n, e)
	}
	t.emit(op, e.Path)
	t.put(n)
	return n.ID, nil
}

func (t *translation) setContent(n past.Item, e api.Edit) error {
	if n.Kind != core.KindFile {
		return misfit{api.ConflictWrongKind, n.Path}
	}
	op := api.Op{Kind: api.OpUpdate, Node: n.ID, Base: n.Version.ID}
	op.Version = t.newVersion(&n.Node, e)
	t.emit(op, n.Path)
	t.put(n.Node)
	return nil
}

// newVersion gives a file the content of an edit.
func (t *translation) newVersion(n *core.Node, e api.Edit) api.NewVersion {
	if e.Exec != nil {
		n.Version.Exec = *e.Exec
	}
	n.Version.ID = core.NewID[core.VersionID]()
	return api.NewVersion{ID: n.Version.ID, Manifest: e.Blob, ModTime: cmp.Or(e.ModTime, t.now).UnixNano(), Exec: n.Version.Exec}
}

func (t *translation) move(ctx context.Context, n past.Item, path core.Path) error {
	to, err := t.destination(ctx, path)
	switch {
	case err != nil:
		return err
	case slices.Contains(to.above, n.ID):
		return misfit{api.ConflictCycle, path}
	case to.holder != nil && to.holder.ID != n.ID:
		return misfit{api.ConflictNameTaken, path}
	}
	t.emit(api.Op{Kind: api.OpMove, Node: n.ID, From: n.Place, To: to.Place}, n.Path)
	t.remove(n.Node)
	n.Place = to.Place
	t.put(n.Node)
	return nil
}

// delete takes a folder from the inside out.
func (t *translation) delete(ctx context.Context, n past.Item) error {
	if t.deleted++; t.deleted > api.MaxDeletedNodes {
		return api.Errorf(api.CodeTooLarge, "this would delete over %d files and folders, which is the limit for one write; delete a part at a time", api.MaxDeletedNodes)
	}
	if n.Kind == core.KindDir {
		err := t.children(ctx, n.ID, func(child core.Node) error {
			return t.delete(ctx, past.Item{Node: child, Path: n.Path.Join(child.Name)})
		})
		if err != nil {
			return err
		}
	}
	t.emit(api.Op{Kind: api.OpDelete, Node: n.ID, From: n.Place, Base: n.Version.ID}, n.Path)
	t.remove(n.Node)
	return nil
}
