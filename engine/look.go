package engine

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/match"
	"github.com/craft-cloud/craft-cloud/engine/observe"
)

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
	found, err := observe.Scan(e.Disk, e.trees, e.scope)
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
		Recent: func(stat core.Stat) bool {
			return e.Continuous && now.Sub(time.Unix(0, stat.ChangeTime)) < settleWindow+timeStep(stat)
		},
	})
	for _, change := range changes {
		e.problems.clear(change.Node)
		e.startWait(change, now)
	}
	e.scope = &observe.Scope{}
	return nil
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
