package engine

import (
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// parked holds the deletes that are held, under one of their holders. They may
// be many and wait for days, so they stay off the agenda.
type parked map[core.NodeID]*tree.Set

// keep sees to it that a node which cannot take its step now is asked again.
func (e *Engine) keep(id core.NodeID, step plan.Step) {
	t := e.trees
	switch {
	case t.Guarded.Has(id), step.Cause == plan.Unsure:
		// Whatever ends these waits puts the node back on the agenda.
	case step.Cause == plan.Doubtful:
		holder := t.Holders(id)[0]
		if e.parked[holder] == nil {
			e.parked[holder] = &tree.Set{}
		}
		e.parked[holder].Add(id)
	default:
		t.Agenda.Add(id)
	}
}

func (e *Engine) unpark() {
	for _, holder := range tree.SortedKeys(e.parked) {
		if !e.trees.Hides(holder) {
			for _, id := range e.parked[holder].All() {
				e.trees.Agenda.Add(id)
			}
			delete(e.parked, holder)
		}
	}
}
