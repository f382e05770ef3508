package engine

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/plan"
)

// saveBefore saves if the scan after a crash would otherwise misread one of these steps: a conflict
// name as a move of the node that it was parted from, or an entry as the node whose name it took.
func (e *Engine) saveBefore(ctx context.Context, steps ...plan.Step) error {
	misleads := false
	for _, step := range steps {
		e.endClaim(step)
		misleads = misleads || e.unsaved.mayHaveLeft(step.To) || step.Op == plan.AsideLocal && e.unsaved.detached
	}
	if misleads {
		return e.save(ctx)
	}
	return nil
}

// endClaim stops a step's place from counting as that of a node which the user took from it.
func (e *Engine) endClaim(step plan.Step) {
	t := e.trees
	id, vacated := t.Vacated(step.To)
	if !vacated || id == step.Node {
		return
	}
	if step.Op != plan.MoveLocal && !t.Local.Has(id) && !t.Synced.Has(id) {
		return // A new entry that is taken for a node which is no more is adopted by its own.
	}
	trace := *t.Traces.Get(id)
	trace.Left = slices.DeleteFunc(slices.Clone(trace.Left), func(place core.Place) bool { return place == step.To })
	t.Traces.Put(id, trace)
	e.unsaved.leave(step.To)
}

// noteLeaving is called before a step is recorded that may end a node's claim to its places.
func (e *Engine) noteLeaving(step plan.Step) {
	if trace := e.trees.Traces.Get(step.Node); trace != nil {
		e.unsaved.leave(trace.Left...)
	}
	if local := e.trees.Local.Get(step.Node); local != nil && (step.Op == plan.MoveLocal || step.Op == plan.AsideLocal || step.Op.Removes()) {
		e.unsaved.leave(local.Place)
	}
}

func (u *unsaved) leave(places ...core.Place) {
	if u.left == nil {
		u.left = map[core.Place]bool{}
	}
	for _, place := range places {
		u.left[place] = true
	}
}

func (u *unsaved) mayHaveLeft(place core.Place) bool {
	return u.left[place] || u.folderMoved && place.Name != ""
}
