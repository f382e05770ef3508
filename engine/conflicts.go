package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/engine/plan"
)

// Why a conflict cannot be resolved.
var (
	ErrNoConflict    = errors.New("it is not a conflict copy, and has none")
	ErrManyConflicts = errors.New("it has several conflict copies")
	ErrNotTwoFiles   = errors.New("the conflict is not between two plain files")
	ErrUnsettled     = errors.New("one of the two has a change that has not synced yet")
)

// Conflict is a file or folder that was kept under a conflict name. That is the only
// kind that the engine knows; a live space has others, which make no copy.
type Conflict struct {
	// Kind is empty for a copy. With any other, Original is Path.
	Kind     oplog.ConflictKind `json:"kind,omitempty"`
	Path     core.Path          `json:"path"`
	Original core.Path          `json:"original"`
	// Mine means that the copy holds this device's work, and the original another's.
	Mine bool `json:"mine"`
}

func (e *Engine) conflictCopies() []Conflict {
	copies := []Conflict{}
	for _, path := range e.paths(e.trees.ConflictCopies()) {
		folder, name := path.Split()
		original, mine := names.ConflictOrigin(name, e.Device)
		copies = append(copies, Conflict{Path: path, Original: folder.Join(original), Mine: mine})
	}
	return copies
}

// Resolve ends the conflict that a path, the copy's or the original's, is a part of.
// The kept content takes the original's name, and the other stays in history.
// It is one commit, which the rounds that follow bring to this disk.
func (e *Engine) Resolve(ctx context.Context, path core.Path, keepMine bool) (Conflict, error) {
	folder, _ := path.Split()
	e.Notice(core.Hint{Path: folder, Kind: core.HintLost})
	if err := e.CatchUp(ctx); err != nil {
		return Conflict{}, err
	}
	conflict, err := e.conflictAt(path)
	if err != nil {
		return conflict, err
	}
	ops, err := e.resolution(conflict, conflict.Mine == keepMine)
	if err != nil {
		return conflict, err
	}
	e.feed.behind = true
	_, err = e.Remote.Commit(ctx, api.Commit{ID: e.NewID(), Ops: ops}, e.journal.Known)
	if api.CodeOf(err) == api.CodeConflict {
		return conflict, ErrUnsettled
	}
	if first := ops[0]; err == nil && first.Kind == api.OpDelete {
		e.guard.approved[first.Node] = true
	}
	return conflict, err
}

func (e *Engine) conflictAt(path core.Path) (Conflict, error) {
	is := func(other core.Path) bool { return names.Fold(string(other)) == names.Fold(string(path)) }
	all := e.conflictCopies()
	if i := slices.IndexFunc(all, func(c Conflict) bool { return is(c.Path) }); i >= 0 {
		return all[i], nil
	}
	switch all = slices.DeleteFunc(all, func(c Conflict) bool { return !is(c.Original) }); len(all) {
	case 0:
		return Conflict{}, ErrNoConflict
	case 1:
		return all[0], nil
	}
	return Conflict{}, ErrManyConflicts
}

func (e *Engine) resolution(c Conflict, keepCopy bool) ([]api.Op, error) {
	t := e.trees
	copyID, _ := e.lookUp(c.Path)
	originalID, hasOriginal := e.lookUp(c.Original)
	pair := []core.NodeID{copyID}
	if hasOriginal {
		pair = append(pair, originalID)
	}
	for _, id := range pair {
		if place, dir := e.placeOf(id); dir || e.inDatabase(place) {
			return nil, ErrNotTwoFiles
		}
		if plan.Next(t, id).Op != plan.None {
			return nil, ErrUnsettled
		}
	}
	kept := t.Remote.Get(copyID)
	discard := api.Op{Kind: api.OpDelete, Node: copyID, Base: kept.Revision}
	switch _, name := c.Original.Split(); {
	case !keepCopy:
		return []api.Op{discard}, nil
	case !hasOriginal:
		return []api.Op{{Kind: api.OpMove, Node: copyID, From: kept.Place, To: core.Place{Parent: kept.Parent, Name: name}}}, nil
	}
	version := api.NewVersion{ID: e.NewID(), Manifest: kept.Manifest, ModTime: kept.ModTime, Exec: kept.Exec}
	// The copy goes first: in a live space it is no longer there once the original has its bytes.
	return []api.Op{discard, {Kind: api.OpUpdate, Node: originalID, Base: t.Remote.Get(originalID).Revision, Version: version}}, nil
}
