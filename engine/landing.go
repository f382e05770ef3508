package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

var errReadOnly = errors.New("it is read-only")

// landNew puts a download where there is no file.
func (e *Engine) landNew(step plan.Step) (tree.Local, error) {
	download, err := e.checkDownload(step.Node)
	if err != nil {
		return tree.Local{}, err
	}
	// A journal must not turn up beside a database that is in use.
	for _, member := range e.otherParts(step.To) {
		if e.hasWriter(e.trees.LocalPath(member)) {
			return tree.Local{}, transfer.ErrWriter
		}
	}
	if err := e.Disk.Rename(download.path, e.trees.PathOf(step.To)); err != nil {
		return tree.Local{}, err
	}
	return e.landed(step, download), nil
}

func (e *Engine) checkDownload(id core.NodeID) (download, error) {
	d := e.transfers.ready[id]
	if stat, err := e.Disk.Stat(d.path); err != nil || !tree.SameBytes(stat, d.stat) {
		e.transfers.discard(id)
		return d, transfer.ErrChanged
	}
	return d, nil
}

func (e *Engine) landed(step plan.Step, d download) tree.Local {
	delete(e.transfers.ready, step.Node)
	now := e.Now()
	local := tree.Local{Place: step.To, Stat: e.statAfterRename(e.trees.PathOf(step.To), d.stat)}
	e.unsaved.files = append(e.unsaved.files, FileChunks{local.Stat.ID, d.chunks})
	return e.withContent(step.Node, local, d.content.Manifest, now)
}

// changeFiles takes the steps on files that the guard and their sets allow, and
// reports whether it took any.
func (e *Engine) changeFiles(ctx context.Context, steps []plan.Step) (progress bool, err error) {
	t, inSets := e.trees, false
	var seen tree.Set
	steps = slices.DeleteFunc(steps, func(step plan.Step) bool {
		id := step.Node
		if !seen.Add(id) || t.Guarded.Has(id) || plan.Next(t, id) != step || step.Op != plan.MoveLocal && e.maybeBackup(id) {
			return true
		}
		if local := t.Local.Get(id); local != nil && step.Op != plan.MoveLocal && e.traits.ProtectsReadOnly && local.Stat.Perm&0o200 == 0 {
			e.stumble(id, errReadOnly)
			return true
		}
		// Asking first spares the journal a file that stays open for hours.
		if t.Local.Has(id) {
			if err := e.checkUntouched(id); err != nil {
				e.stumble(id, err, e.pathsOf(step)...)
				return true
			}
		}
		if step.Op != plan.MoveLocal && e.readsAgain(id) {
			progress = true
			return true
		}
		inSets = inSets || e.setOf(id) != set{}
		return false
	})
	var arriving, staying map[set]bool
	if inSets {
		arriving = e.arrivingSets()
	}
	if inSets && t.Choices.Len() > 0 {
		staying = e.stayingSets()
	}
	var harmless, destructive []plan.Step
	for _, step := range steps {
		switch {
		case len(arriving) > 0 && arriving[e.setOf(step.Node)]:
		case step.Op == plan.Evict && staying[e.setOf(step.Node)]:
		case step.Op != plan.MoveLocal && t.Local.Has(step.Node):
			destructive = append(destructive, step)
		default:
			harmless = append(harmless, step)
		}
	}
	destroyed, err := e.destroy(ctx, destructive)
	if progress = progress || destroyed; err != nil {
		return progress, err
	}
	if err := e.saveBefore(ctx, harmless...); err != nil {
		return progress, err
	}
	for _, step := range harmless {
		if plan.Next(t, step.Node) != step {
			continue
		}
		// A journal's new name may have been left by an earlier one of these steps.
		if step.Op == plan.MoveLocal {
			if err := e.saveBefore(ctx, e.journalMoves(t.Local.Get(step.Node), step)...); err != nil {
				return progress, err
			}
		}
		progress = e.take(step.Node, step) || progress
	}
	return progress, nil
}

// rereadLasts keeps a file that cannot be replaced yet from being read at every try.
const rereadLasts = time.Minute

// readsAgain has a file read once more before it is destroyed, if its disk is of
// the kind that keeps no change time, where an edit can leave every sign as it was.
func (e *Engine) readsAgain(id core.NodeID) bool {
	local := e.trees.Local.Get(id)
	if local == nil || local.Stat.Lacks&core.LacksLastingID == 0 {
		return false
	}
	until, asked := e.readiness.reread[id]
	if asked && until.IsZero() {
		until = e.Now().Add(rereadLasts)
		e.readiness.reread[id] = until
	}
	if e.Now().Before(until) {
		return false
	}
	e.readiness.reread[id] = time.Time{}
	e.markUnread(id)
	return true
}
