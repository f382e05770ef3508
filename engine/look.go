package engine

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/match"
	"github.com/craft-cloud/craft-cloud/engine/observe"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Look does the part of a round that needs no server, and returns when it next has
// something to do. Following the disk while offline keeps a move apart from a later save.
func (e *Engine) Look(ctx context.Context) (next time.Time, err error) {
	if err = e.look(ctx); err == nil && len(e.trees.Settling) == 0 {
		err = e.saveIfChanged(ctx)
	}
	if err != nil {
		return time.Time{}, err
	}
	return e.readiness.next(), nil
}

// look brings the local tree up to date with the disk, as far as there is reason to look.
func (e *Engine) look(ctx context.Context) error {
	if err := e.vouchForFolder(); err != nil {
		return err
	}
	if err := e.recoverRemovals(ctx); err != nil {
		return err
	}
	now := e.Now()
	// What has been gone long enough is looked for once more before it counts as deleted.
	for _, id := range e.readiness.settle.due(now) {
		if trace := e.trees.Traces.Get(id); trace != nil && (trace.Last.Parent == e.Root || e.trees.Local.Has(trace.Last.Parent)) {
			e.Notice(core.Hint{Path: e.trees.PathOf(trace.Last.Place)})
		}
	}
	if !e.scope.IsEmpty() {
		if err := e.scan(); err != nil {
			return err
		}
	}
	if !e.Continuous {
		now = e.Now()
	}
	e.endWaits(now)
	for _, id := range e.problems.retry.ring(now) {
		e.trees.Agenda.Add(id)
	}
	return nil
}

func (e *Engine) scan() error {
	found, err := observe.Scan(e.Disk, e.trees, e.ignoring.book, e.scope, e.identifyVolume)
	// A folder that was emptied or swapped during the scan must not look like deletes.
	if err := e.vouchForFolder(); err != nil {
		return err
	}
	if err != nil {
		return err
	}
	now := e.Now()
	changes := match.Match(e.trees, &found, match.Options{
		Now: now, NewID: e.newNodeID, UniqueIDs: e.traits.UniqueIDs,
		Suspect: e.suspect, Ignored: e.ignoredNow,
	})
	for _, change := range changes {
		if !e.problems.restless(change.Node) {
			e.problems.clear(change.Node)
		}
		if local := e.trees.Local.Get(change.Node); change.Kind == match.Moved && local != nil && local.Dir() {
			e.unsaved.folderMoved = true
		}
		e.startWait(change, now)
	}
	e.scope = &observe.Scope{}
	e.rulesApplied(changes)
	return nil
}

// suspect reports whether an entry changed a moment ago, or is a folder that can
// be entered though not listed, so that things can go deep into it unseen.
func (e *Engine) suspect(id core.NodeID) bool {
	local := e.trees.Local.Get(id)
	if e.Continuous && e.Now().Sub(time.Unix(0, local.Stat.ChangeTime)) < settleWindow+timeStep(local.Stat) {
		return true
	}
	if local.Unknown != tree.Unlistable {
		return false
	}
	_, err := e.Disk.Stat(e.trees.LocalPath(id).Join(names.Private))
	return errors.Is(err, fs.ErrNotExist)
}

func (e *Engine) vouchForFolder() error {
	if err := e.CheckFolder(); err != nil {
		return err
	}
	return e.checkStamp()
}

func (e *Engine) newNodeID() core.NodeID { return e.NewID() }

// lookAgain is the answer to a disk that was not as the local tree said.
func (e *Engine) lookAgain(paths ...core.Path) {
	for _, path := range paths {
		e.Notice(core.Hint{Path: path})
	}
}

func modTime(stat core.Stat) time.Time { return time.Unix(0, stat.ModTime) }
