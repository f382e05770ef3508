package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// removalsPerSave bounds the journal, which is written whole.
const removalsPerSave = 2000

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
	e.unsaved.files = append(e.unsaved.files, FileChunks{d.stat.ID, d.chunks})
	now := e.Now()
	local := tree.Local{Place: step.To, Stat: e.statAfterRename(e.trees.PathOf(step.To), d.stat)}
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
		// Asking first spares the journal a file that stays open for hours.
		if t.Local.Has(id) {
			if err := e.checkUntouched(id); err != nil {
				e.stumble(id, err, e.pathsOf(step)...)
				return true
			}
		}
		inSets = inSets || e.setOf(id) != set{}
		return false
	})
	var arriving map[set]bool
	if inSets {
		arriving = e.arrivingSets()
	}
	var harmless, destructive []plan.Step
	for _, step := range steps {
		switch {
		case len(arriving) > 0 && arriving[e.setOf(step.Node)]:
		case step.Op != plan.MoveLocal && t.Local.Has(step.Node):
			destructive = append(destructive, step)
		default:
			harmless = append(harmless, step)
		}
	}
	if progress, err = e.destroy(ctx, destructive); err != nil {
		return progress, err
	}
	for _, step := range harmless {
		progress = plan.Next(t, step.Node) == step && e.take(step.Node, step) || progress
	}
	return progress, nil
}

// destroy replaces and removes files. Each is in the journal before it is touched.
func (e *Engine) destroy(ctx context.Context, steps []plan.Step) (progress bool, err error) {
	for part := range slices.Chunk(steps, removalsPerSave) {
		removals := make([]Removal, len(part))
		for i, step := range part {
			removals[i] = e.removalFor(step)
		}
		e.journal.Removals = removals
		if err := e.save(ctx); err != nil {
			e.journal.Removals = nil
			return progress, err
		}
		for i, step := range part {
			done, err := e.displace(step, removals[i])
			if progress = progress || done; err != nil {
				return progress, err // the journal stays, for the next round to act on
			}
		}
		// Until this is saved, a new draft under the same name would look like a displaced file.
		e.journal.Removals = nil
		if err := e.save(ctx); err != nil {
			e.journal.Removals = removals
			return progress, err
		}
	}
	return progress, nil
}

func (e *Engine) removalFor(step plan.Step) Removal {
	r := Removal{Node: step.Node, Old: e.trees.Local.Get(step.Node).Stat}
	if step.Op == plan.RemoveLocal {
		folder := e.draftFolder(e.trees.Local.Get(step.Node).Parent)
		_ = e.makeDraftFolder(folder) // taking the file out will fail, and say why
		r.Holding = folder.Join(step.Node.String() + ".old")
		return r
	}
	d := e.transfers.ready[step.Node]
	landed := e.trees.Remote.Get(step.Node).At(e.trees.Synced.Get(step.Node).Place)
	r.Holding, r.New, r.Landed = d.path, d.stat, &landed
	folder, _ := d.path.Split()
	e.needsFlush(folder) // recovery reads a missing download as one that landed
	return r
}

// displace takes a file from its path and destroys it if it is the one expected.
// An error means that something may be left in holding which is not ours.
func (e *Engine) displace(step plan.Step, r Removal) (done bool, err error) {
	path := e.trees.LocalPath(step.Node)
	d := e.transfers.ready[step.Node]
	takeOut := func() error { return e.Disk.Rename(path, r.Holding) }
	putBack := func() error { return e.Disk.Rename(r.Holding, path) }
	failure := e.checkUntouched(step.Node)
	if step.Op == plan.Land {
		takeOut = func() error { return e.Disk.Exchange(path, r.Holding) }
		putBack = takeOut
		if failure == nil {
			_, failure = e.checkDownload(step.Node)
		}
	}
	if failure == nil {
		failure = takeOut()
	}
	if failure != nil {
		e.stumble(step.Node, failure, path)
		return false, nil
	}

	folder, _ := r.Holding.Split()
	e.needsFlush(folder)
	if stat, err := e.Disk.Stat(r.Holding); err != nil || !tree.SameBytes(stat, r.Old) || e.hasWriter(r.Holding) {
		e.stumble(step.Node, transfer.ErrChanged, path)
		e.needsNameFlush(step.Node)
		// If it cannot go back, it is rescued next. So is a download that was written to while it had the name.
		if putBack() == nil && step.Op == plan.Land && !transfer.Holds(e.Disk, r.Holding, d.chunks) {
			r.New = core.Stat{}
			e.transfers.discard(step.Node)
		}
		return false, e.resolve(r)
	}
	var out plan.Outcome
	if step.Op == plan.Land {
		out.Local = e.landed(step, d)
	}
	e.guard.pass(step.Node, e.Now())
	e.record(step, out)
	return true, e.Disk.Remove(r.Holding)
}

// recoverRemovals finishes what a crash or a failure left in the journal.
func (e *Engine) recoverRemovals(ctx context.Context) error {
	removals := e.journal.Removals
	if len(removals) == 0 {
		return nil
	}
	for _, r := range removals {
		if err := e.resolve(r); err != nil {
			return fmt.Errorf("finish replacing %q, whose last copy may be in %s: %w", e.trees.LocalPath(r.Node), r.Holding, err)
		}
	}
	e.journal.Removals = nil
	err := e.save(ctx)
	if err != nil {
		e.journal.Removals = removals
	}
	return err
}

// resolve leaves nothing of the user's in holding, and records the removal if it happened.
func (e *Engine) resolve(r Removal) error {
	t := e.trees
	held, err := e.Disk.Stat(r.Holding)
	empty := errors.Is(err, fs.ErrNotExist) || errors.Is(err, core.ErrNotDir)
	rescued := false
	switch {
	case empty:
	case err != nil:
		return err
	case r.Landed != nil && tree.SameBytes(held, r.New):
		return nil // the download, where it started
	case tree.SameBytes(held, r.Old) && !e.hasWriter(r.Holding):
		err = e.Disk.Remove(r.Holding)
	default:
		rescued, err = true, e.rescue(r)
	}
	if err != nil && !empty {
		return err
	}
	folder, _ := r.Holding.Split()
	e.needsFlush(folder)
	e.needsNameFlush(r.Node)

	path := t.LocalPath(r.Node)
	e.lookAgain(path)
	if now, _ := e.Disk.Stat(path); now.ID == r.Old.ID || rescued || !t.Synced.Has(r.Node) {
		return nil // the file never left, or what is there was not written knowing the new version
	}
	// An edit since then is an edit of the new version, and a file where one was removed is new.
	if r.Landed != nil {
		t.Synced.Set(r.Node, r.Landed)
		if local := t.Local.Get(r.Node); local != nil && local.Stat == r.Old {
			t.Local.Put(r.Node, tree.Local{Place: local.Place, Stat: r.New})
		}
	} else {
		t.Synced.Delete(r.Node)
	}
	return nil
}

// rescue returns a displaced save to the user: under its own name if that is
// free, else beside it, else at the top of its volume.
func (e *Engine) rescue(r Removal) error {
	t := e.trees
	place := core.Place{Parent: e.Root, Name: "rescued"}
	if local := t.Last(r.Node); local != nil {
		place = local.Place
	}
	drafts, _ := r.Holding.Split()
	err := e.Disk.Rename(r.Holding, t.PathOf(place))
	for _, folder := range []core.Path{t.LocalPath(place.Parent), volumeOf(drafts)} {
		for attempt := 1; err != nil && (attempt == 1 || errors.Is(err, fs.ErrExist)); attempt++ {
			to := folder.Join(names.Conflict(place.Name, false, e.Device, e.Now(), attempt))
			if err = e.Disk.Rename(r.Holding, to); err == nil {
				e.Log.Warn("conflict: a save came just as the file was replaced; both are kept", "yours", to)
				e.needsFlush(folder)
				e.lookAgain(to)
			}
		}
	}
	return err
}
