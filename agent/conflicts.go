package agent

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
)

// ConflictList is the conflicts on this disk.
type ConflictList struct {
	Conflicts []ConflictIn `json:"conflicts"`
}

// ConflictIn is a conflict in a space.
type ConflictIn struct {
	Space string `json:"space"`
	engine.Conflict
}

// Conflicts lists those of a space as they are now, and not as of the last sync.
func (a *Agent) Conflicts(ctx context.Context, space string) (ConflictList, error) {
	list := ConflictList{[]ConflictIn{}}
	w, err := a.workerOf(space)
	if err == nil {
		err = w.withEngine(ctx, doNothing)
	}
	if err != nil {
		return list, err
	}
	for _, conflict := range w.board.read().Conflicts {
		list.Conflicts = append(list.Conflicts, ConflictIn{w.space.Name, conflict})
	}
	return list, nil
}

// Resolved is how the folder stands after a conflict has been ended.
type Resolved struct {
	Conflict engine.Conflict `json:"conflict"`
	Standing
}

// Resolve ends the conflict at a path. One with a copy needs "mine" or "theirs" to keep.
// The other kinds have no sides, and are accepted as they show.
func (a *Agent) Resolve(ctx context.Context, path, keep string) (done Resolved, err error) {
	if keep != "mine" && keep != "theirs" && keep != "" {
		return done, refuse(CodeBadRequest, "say which to keep: mine or theirs")
	}
	w, at, err := a.locate(path)
	if err != nil {
		return done, err
	}
	if keep == "" && !w.space.Live() {
		return done, refuse(CodeBadRequest, sayWhichSide)
	}
	// Both sides must be in the server's history before one of them goes.
	done.Standing, err = w.carryOut(ctx, task{patience: longPatience, after: func(ctx context.Context, e *engine.Engine) (err error) {
		done.Conflict, err = w.resolve(ctx, e, at, keep)
		return refuseAt(w.space.OnDisk(at), err)
	}})
	return done, err
}

const sayWhichSide = "resolve needs --keep mine or --keep theirs"

func (w *worker) resolve(ctx context.Context, e *engine.Engine, path core.Path, keep string) (engine.Conflict, error) {
	is := func(other core.Path) bool { return names.Fold(string(other)) == names.Fold(string(path)) }
	var sideless []replica.Conflict
	r := w.board.openReplica()
	if r != nil {
		sideless = r.Status().Conflicts
	}
	i := slices.IndexFunc(sideless, func(c replica.Conflict) bool { return is(c.Path) })
	hasCopy := slices.ContainsFunc(e.Report().Conflicts, func(c engine.Conflict) bool { return is(c.Path) || is(c.Original) })
	switch {
	case keep != "" && (hasCopy || i < 0):
		return e.Resolve(ctx, path, keep == "mine")
	case keep != "":
		return engine.Conflict{}, refuse(CodeBadRequest, "%s has no copy to choose from; make it as you want it, or leave out --keep to accept it as it is", w.space.OnDisk(path))
	case hasCopy && i < 0:
		return engine.Conflict{}, refuse(CodeBadRequest, sayWhichSide)
	case i < 0:
		return engine.Conflict{}, engine.ErrNoConflict
	}
	c := sideless[i]
	return engine.Conflict{Kind: c.Kind, Path: c.Path, Original: c.Path}, r.Settle(ctx, c.Path)
}
