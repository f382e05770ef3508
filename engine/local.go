package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

var errNoFreeName = errors.New("every conflict name for this minute is taken")

// workLocally carries out every step that does not change the server. Those that
// do stay on the agenda.
func (e *Engine) workLocally(ctx context.Context) error {
	for progress := true; progress; {
		progress = false
		e.unpark()
		e.trees.Stir()
		var onFiles []plan.Step
		todo := e.trees.Agenda.Take()
		slices.Reverse(todo)
		for queued := map[core.NodeID]bool{}; len(todo) > 0; {
			id := todo[len(todo)-1]
			todo = todo[:len(todo)-1]
			e.guard.note(id)
			e.guardFailedSave(id)
			step, advanced, err := e.advance(ctx, id)
			if progress = progress || advanced; err != nil {
				e.reconsiderAll()
				return err
			}
			switch {
			case e.dependsOnOthers(step):
				onFiles = append(onFiles, step)
			case step.Cause == plan.NameHere && !queued[id]:
				// In this order a chain of renames takes one pass, and not one for each link.
				for _, ahead := range plan.Queue(e.trees, step) {
					todo, queued[ahead] = append(todo, ahead), true
				}
			}
		}
		e.guard.review(e.Now())
		changed, err := e.changeFiles(ctx, onFiles)
		if err != nil {
			return err
		}
		progress, e.ignoring.rejudged = progress || changed || e.ignoring.rejudged, false
	}
	return nil
}

// reconsiderAll refills an agenda that a failure left half read.
func (e *Engine) reconsiderAll() {
	for _, ids := range [][]core.NodeID{e.trees.Remote.IDs(), e.trees.Local.IDs(), e.trees.Synced.IDs()} {
		for _, id := range ids {
			e.trees.Agenda.Add(id)
		}
	}
}

// advance takes a node's steps for as long as it can, and returns the one that it stopped at.
func (e *Engine) advance(ctx context.Context, id core.NodeID) (next plan.Step, advanced bool, err error) {
	for {
		passed := e.passOver(id)
		if passed || e.trees.IsIgnored(id) {
			e.dropWork(id)
		}
		if passed || e.problems.retry.has(id) {
			break
		}
		step := plan.Next(e.trees, id)
		if e.awaitsRules(step) {
			e.trees.Agenda.Add(id)
			break
		}
		if e.needsReading(step) {
			e.transfers.enqueue(up, id, e.trees.Local.Get(id).Stat.Size)
		}
		switch {
		case step.Op == plan.None:
			e.finished(id)
		case step.Op == plan.Read:
		case step.Op == plan.Land && e.transfers.prefetching(id): // each prefetch's end asks again
		case step.Op == plan.Land && !e.downloaded(id):
			e.transfers.enqueue(down, id, e.trees.Remote.Get(id).Size)
		case e.needsReceipt(step):
			e.transfers.enqueue(inquiring, id, e.trees.Remote.Get(id).Size)
		case step.Op == plan.Wait, step.Op.OnServer(), e.dependsOnOthers(step):
			e.keep(id, step)
			return step, advanced, nil
		default:
			if err := e.saveBefore(ctx, step); err != nil {
				return plan.Step{}, advanced, err
			}
			if e.take(id, step) {
				advanced = true
				continue
			}
		}
		break
	}
	return plan.Step{}, advanced, nil
}

// dependsOnOthers reports whether the guard or a set has a say in when a step is taken.
func (e *Engine) dependsOnOthers(step plan.Step) bool {
	switch step.Op {
	case plan.Land:
		return true
	case plan.RemoveLocal, plan.Evict:
		return !e.trees.Local.Get(step.Node).Dir()
	case plan.MoveLocal:
		return !e.trees.Local.Get(step.Node).Dir() && e.setOf(step.Node) != set{}
	}
	return false
}

// needsReading reports whether a file is to be read now. One that has moved is
// read meanwhile, since its set may be waiting to go up whole.
func (e *Engine) needsReading(step plan.Step) bool {
	return step.Op == plan.Read || step.Op == plan.MoveRemote && e.trees.Local.Get(step.Node).Unread()
}

// finished drops all that was kept for a node whose trees agree.
func (e *Engine) finished(id core.NodeID) {
	e.dropWork(id)
	// A cloud-only node stays so, in case it comes out of the trash.
	if t := e.trees; t.Chosen(id) == tree.Pinned && id != e.Root && !t.Remote.Has(id) {
		t.Choices.Delete(id)
	}
}

func (e *Engine) dropWork(id core.NodeID) {
	e.problems.clear(id)
	delete(e.trees.Refused, id)
	e.readiness.lastChange.remove(id)
	delete(e.readiness.reread, id)
	delete(e.transfers.suspects, id)
	delete(e.problems.freshTries, id)
	e.allowance.forget(id)
	e.transfers.discard(id)
}

// take carries out a step that the node id asked for, and reports whether it worked.
func (e *Engine) take(id core.NodeID, step plan.Step) bool {
	var out plan.Outcome
	var err error
	switch step.Op {
	case plan.Detach, plan.Split:
		out.NewID, e.unsaved.detached = e.newNodeID(), true
	case plan.MakeLocal:
		out.Local, err = e.makeFolder(step.To)
	case plan.Land:
		out.Local, err = e.landNew(step)
	case plan.AsideLocal:
		return e.setAside(id, step)
	case plan.MoveLocal:
		from := e.trees.Local.Get(step.Node)
		if out.Local, err = e.move(step); errors.Is(err, core.ErrOtherVolume) {
			return e.take(id, plan.Step{Op: plan.Split, Node: step.Node})
		}
		if err == nil {
			defer e.takeJournalsAlong(from, step)
		}
	case plan.RemoveLocal, plan.Evict:
		err = e.removeFolder(step.Node)
	}
	if err != nil {
		e.stumble(id, err, e.pathsOf(step)...)
		return false
	}
	if step.Cause == plan.MoveUndone {
		e.Log.Warn("a move made here is undone: it clashes with one made elsewhere", "path", e.trees.LocalPath(step.Node))
	}
	e.record(step, out)
	return true
}

func (e *Engine) record(step plan.Step, out plan.Outcome) {
	before := e.trees.Local.Get(step.Node)
	e.needsNameFlush(step.Node)
	e.noteLeaving(step)
	plan.Record(e.trees, step, out)
	e.needsNameFlush(step.Node)
	e.followRules(step.Node, before)
	e.problems.clear(step.Node)
	e.tally.countLocal(step)
	// An entry that has changed hands keeps its wait to be read again.
	for _, id := range []core.NodeID{step.Node, out.NewID} {
		if local := e.trees.Local.Get(id); local != nil && local.Racy {
			e.readiness.recheck.set(id, certainFrom(local.Stat))
		}
	}
}

// pathsOf returns the paths that a step relies on.
func (e *Engine) pathsOf(step plan.Step) (paths []core.Path) {
	if e.trees.Local.Has(step.Node) {
		paths = append(paths, e.trees.LocalPath(step.Node))
	}
	if step.To.Name != "" {
		paths = append(paths, e.trees.PathOf(step.To))
	}
	return paths
}

func (e *Engine) makeFolder(place core.Place) (tree.Local, error) {
	path := e.trees.PathOf(place)
	if err := e.Disk.Mkdir(path); err != nil {
		return tree.Local{}, err
	}
	stat, err := e.Disk.Stat(path)
	if err == nil && stat.Type != core.TypeDir {
		err = core.ErrNotDir
	}
	stat.ModTime, stat.ChangeTime = 0, 0
	return tree.Local{Place: place, Stat: stat}, err
}

// setAside gives an entry a conflict name, unless the step has one, and reports whether it worked.
func (e *Engine) setAside(id core.NodeID, step plan.Step) bool {
	local := e.trees.Local.Get(step.Node)
	if step.To.Name == "" {
		var free bool
		if step.To, free = plan.AsidePlace(e.trees, local.Place, local.Dir(), e.Device, e.Now()); !free {
			e.stumble(id, errNoFreeName)
			return false
		}
	}
	moved, err := e.move(step)
	if err != nil {
		e.stumble(id, err, e.pathsOf(step)...)
		return false
	}
	e.record(step, plan.Outcome{Local: moved})
	if step.Cause == plan.Collision {
		e.Log.Warn("conflict: both copies are kept", "path", e.trees.PathOf(local.Place), "yours", step.To.Name)
	}
	e.takeJournalsAlong(local, step)
	return true
}

func (e *Engine) move(step plan.Step) (tree.Local, error) {
	local := *e.trees.Local.Get(step.Node)
	from, to := e.trees.LocalPath(step.Node), e.trees.PathOf(step.To)
	if err := e.checkUntouched(step.Node); err != nil {
		return local, err
	}
	if err := e.Disk.Rename(from, to); err != nil {
		return local, err
	}
	local.Place = step.To
	if !local.Dir() {
		local.Stat = e.statAfterRename(to, local.Stat)
	}
	return local, nil
}

// statAfterRename returns a file's stat with the change time that our rename gave
// it. If anything else changed, it returns the old one, so that the next look notices.
func (e *Engine) statAfterRename(path core.Path, before core.Stat) core.Stat {
	after, err := e.Disk.Stat(path)
	if err != nil || !tree.SameBytes(before, after) || before.Perm != after.Perm {
		e.lookAgain(path)
		return before
	}
	return after
}

// checkUntouched makes sure that a node is as it was last seen, and not being written.
func (e *Engine) checkUntouched(id core.NodeID) error {
	local, path := e.trees.Local.Get(id), e.trees.LocalPath(id)
	stat, err := e.Disk.Stat(path)
	switch {
	case err != nil:
		return err
	case stat.ID != local.Stat.ID && !local.Stat.Mount, !local.Dir() && stat != local.Stat:
		return transfer.ErrChanged
	case local.Dir():
		return nil
	}
	for _, member := range append(e.otherParts(local.Place), id) {
		if e.hasWriter(e.trees.LocalPath(member)) {
			return transfer.ErrWriter
		}
	}
	return nil
}

func (e *Engine) hasWriter(path core.Path) bool {
	file, err := e.Disk.Open(path)
	if err != nil {
		return errors.Is(err, core.ErrInUse)
	}
	defer file.Close()
	return file.HasWriter()
}

// removeFolder removes a folder that holds nothing but litter.
func (e *Engine) removeFolder(id core.NodeID) error {
	if err := e.checkUntouched(id); err != nil {
		return err
	}
	path := e.trees.LocalPath(id)
	for _, litter := range e.trees.LocalChildren(id) {
		if err := e.Disk.Remove(e.trees.LocalPath(litter)); err != nil {
			return err
		}
	}
	if err := e.Disk.RemoveDir(path); err != nil {
		return err
	}
	delete(e.unsaved.folders, path) // its parent's flush covers it
	return nil
}
