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
		if err := e.endRemovals(ctx); err != nil {
			return progress, err
		}
	}
	return progress, nil
}

func (e *Engine) endRemovals(ctx context.Context) error {
	removals := e.journal.Removals
	e.journal.Removals = nil
	err := e.save(ctx)
	if err != nil {
		e.journal.Removals = removals
	}
	return err
}

func (e *Engine) removalFor(step plan.Step) Removal {
	t, id := e.trees, step.Node
	r := Removal{Node: id, Old: t.Local.Get(id).Stat, Draft: e.draftPath(id, t.Local.Get(id).Parent)}
	if step.Op.Removes() {
		_ = e.makeDraftFolder(r.folder()) // taking the file out will fail, and say why
		return r
	}
	d := e.transfers.ready[id]
	r.New, r.Landed = d.stat, new(t.Remote.Get(id).At(t.Synced.Get(id).Place))
	if isRacy(d.stat, e.Now()) {
		r.Chunks = d.chunks
	}
	e.needsFlush(r.folder()) // recovery reads a missing download as one that landed
	return r
}

func (r Removal) aside() core.Path { return r.Draft + ".old" }

func (r Removal) folder() core.Path {
	folder, _ := r.Draft.Split()
	return folder
}

// displace takes a file from its path and destroys it if it is the one expected.
// An error means that something may be left in the agent's folder which is not ours.
func (e *Engine) displace(step plan.Step, r Removal) (done bool, err error) {
	id, path, lands := step.Node, e.trees.LocalPath(step.Node), step.Op == plan.Land
	d := e.transfers.ready[id]
	held, failure := e.takeOut(path, r)
	if failure != nil {
		e.stumble(id, failure, path)
		return false, nil
	}
	e.needsFlush(r.folder())
	switch exchanged := held == r.Draft; {
	case !e.isSaved(held, r):
		failure = transfer.ErrChanged
		if exchanged {
			_ = e.Disk.Exchange(path, held) // if it cannot go back, it is rescued next
		}
	case lands && !exchanged:
		failure = e.Disk.Rename(r.Draft, path)
	}
	if failure != nil {
		e.stumble(id, failure, path)
		return false, e.resolve(r)
	}
	var out plan.Outcome
	if lands {
		out.Local = e.landed(step, d)
	}
	e.guard.pass(id, e.Now())
	e.record(step, out)
	return true, e.dispose(held, r)
}

// junkSuffix marks a file that may be destroyed, and could not be yet.
const junkSuffix = ".gone"

// dispose destroys a saved file. On Windows a program that is running can be renamed, but not removed.
func (e *Engine) dispose(held core.Path, r Removal) error {
	err := e.Disk.Remove(held)
	if errors.Is(err, core.ErrInUse) {
		e.transfers.draftFolders[r.folder()] = true
		return e.Disk.Rename(held, r.folder().Join(e.newNodeID().String()+junkSuffix))
	}
	return err
}

// takeOut moves a file into the agent's folder, and returns where. If the disk can,
// its replacement takes the name in the same step.
func (e *Engine) takeOut(path core.Path, r Removal) (held core.Path, err error) {
	if err := e.checkUntouched(r.Node); err != nil {
		return "", err
	}
	if r.Landed != nil {
		if _, err := e.checkDownload(r.Node); err != nil {
			return "", err
		}
		if err := e.Disk.Exchange(path, r.Draft); !errors.Is(err, errors.ErrUnsupported) {
			return r.Draft, err
		}
	}
	return r.aside(), e.Disk.Rename(path, r.aside())
}

// isSaved reports whether what is held is the file that may be destroyed.
func (e *Engine) isSaved(held core.Path, r Removal) bool {
	stat, err := e.Disk.Stat(held)
	return err == nil && tree.SameBytes(stat, r.Old) && !e.hasWriter(held)
}

// recoverRemovals finishes what a crash or a failure left in the journal.
func (e *Engine) recoverRemovals(ctx context.Context) error {
	if len(e.journal.Removals) == 0 {
		return nil
	}
	for _, r := range e.journal.Removals {
		if err := e.resolve(r); err != nil {
			return fmt.Errorf("finish replacing %q, whose last copy may be in %s: %w", e.trees.LocalPath(r.Node), r.folder(), err)
		}
	}
	return e.endRemovals(ctx)
}

// inspect tells how far a removal got: where the user's file is held, if it is,
// and whether a replacement has yet to take its name.
func (e *Engine) inspect(r Removal) (held core.Path, unlanded bool, err error) {
	_, isAside, err := e.find(r.aside())
	if isAside {
		held = r.aside()
	}
	if err != nil || r.Landed == nil {
		return held, false, err
	}
	draft, isDraft, err := e.find(r.Draft)
	if isDraft && !isAside && (!tree.SameBytes(draft, r.New) || !transfer.Holds(e.Disk, r.Draft, r.Chunks)) {
		return r.Draft, false, nil
	}
	return held, isDraft, err
}

func (e *Engine) find(path core.Path) (stat core.Stat, found bool, err error) {
	stat, err = e.Disk.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, core.ErrNotDir) {
		return stat, false, nil
	}
	return stat, err == nil, err
}

// resolve leaves nothing of the user's in the agent's folder, and records the removal if it happened.
func (e *Engine) resolve(r Removal) error {
	t, path := e.trees, e.trees.LocalPath(r.Node)
	held, undone, err := e.inspect(r)
	switch {
	case err != nil, held == "", undone && e.Disk.Rename(held, path) == nil:
	case e.isSaved(held, r):
		if err = e.dispose(held, r); undone {
			t.Synced.Delete(r.Node) // what took the name while it was empty is no edit of this file
		}
	default:
		undone, err = true, e.rescue(held, r)
	}
	if err != nil {
		return err
	}
	e.needsFlush(r.folder())
	e.needsNameFlush(r.Node)
	e.lookAgain(path)
	if now, _ := e.Disk.Stat(path); undone || tree.SameFile(now, r.Old) || !t.Synced.Has(r.Node) {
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
func (e *Engine) rescue(held core.Path, r Removal) error {
	t := e.trees
	place := core.Place{Parent: e.Root, Name: "rescued"}
	if local := t.Last(r.Node); local != nil {
		place = local.Place
	}
	err := e.Disk.Rename(held, t.PathOf(place))
	for _, folder := range []core.Path{t.LocalPath(place.Parent), volumeOf(r.folder())} {
		for attempt := 1; err != nil && (attempt == 1 || errors.Is(err, fs.ErrExist)); attempt++ {
			to := folder.Join(names.Conflict(place.Name, false, e.Device, e.Now(), attempt))
			if err = e.Disk.Rename(held, to); err == nil {
				e.Log.Warn("conflict: a save came just as the file was replaced; both are kept", "yours", to)
				e.needsFlush(folder)
				e.lookAgain(to)
			}
		}
	}
	return err
}
