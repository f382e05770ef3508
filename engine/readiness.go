package engine

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/match"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// How long a change must stand before it is acted on.
const (
	briefQuiet   = 100 * time.Millisecond
	settleWindow = 2 * time.Second
	writerWindow = time.Minute
)

// rereadCheaply is the size up to which reading a file again costs less than waiting to be sure of it.
const rereadCheaply = 16 << 20

// readiness keeps the clocks of the local tree, which the planner does not read.
type readiness struct {
	settle  alarms // the node's change is ready
	recheck alarms // a racy file can be read for certain
	forget  alarms // the node's trace is too old to matter
	// lastChange is when each file that has not been read yet was seen to change.
	lastChange times
	// firstChange is when each node that is settling began to.
	firstChange times
	// reread holds the files that are read again for a step that destroys them, and once
	// they have been, until when that counts.
	reread map[core.NodeID]time.Time
}

func newReadiness() readiness {
	return readiness{reread: map[core.NodeID]time.Time{}}
}

func (r *readiness) next() time.Time { return earliest(r.settle.next, r.recheck.next, r.forget.next) }

// startWait sets when a change that was just seen will be ready.
func (e *Engine) startWait(change match.Change, now time.Time) {
	id, r := change.Node, &e.readiness
	r.recheck.cancel(id)
	r.lastChange.remove(id)
	if local := e.trees.Local.Get(id); local != nil && local.Unknown == tree.Known {
		if local.Racy {
			r.recheck.set(id, certainFrom(local.Stat))
		} else if local.Unread() {
			r.lastChange.set(id, now)
		}
	}
	if trace := e.trees.Traces.Get(id); trace != nil {
		r.forget.set(id, trace.At.Add(match.Memory))
	}
	if wait := e.waitFor(change, now); wait > 0 {
		if !e.trees.Settling[id] {
			e.trees.Settling[id] = true
			r.firstChange.set(id, now)
		}
		r.settle.set(id, now.Add(wait))
	} else {
		e.endWait(id)
	}
}

func (e *Engine) endWait(id core.NodeID) {
	t := e.trees
	e.readiness.firstChange.remove(id)
	e.readiness.settle.cancel(id)
	if t.Agenda.Add(id); t.Settling[id] {
		if delete(t.Settling, id); len(t.Settling) == 0 {
			t.Settling = map[core.NodeID]bool{} // a map never shrinks
		}
	}
}

// Saved is a program's word that it has finished writing a file or a bundle. That is then ready at once.
func (e *Engine) Saved(ctx context.Context, path core.Path) error {
	t := e.trees
	e.Notice(core.Hint{Path: path, Kind: core.HintLost})
	if err := e.look(ctx); err != nil {
		return err
	}
	top, found := e.lookUp(path)
	if !found || top != e.Root && !t.Local.Has(top) {
		return ErrNotHere
	}
	for id := range t.LastSeen(top) {
		e.endWait(id)
	}
	for _, id := range tree.SortedKeys(t.Settling) {
		for _, local := range t.LastSeen(id) {
			if local.Parent == top {
				e.endWait(id)
			}
		}
	}
	return nil
}

// waitFor is the readiness table. Its row for a file that a writer has open is
// in [Engine.despiteWriter], and that for bundles in [Engine.unreadySets].
func (e *Engine) waitFor(change match.Change, now time.Time) time.Duration {
	local := e.trees.Local.Get(change.Node)
	switch {
	case !e.Continuous, local != nil && local.Unknown != tree.Known:
		return 0
	case local == nil, change.Kind == match.Revealed: // the rules may be half saved
		return settleWindow
	case local.Dir():
		return briefQuiet
	case change.Kind == match.Moved:
		return settleWindow
	case change.Kind == match.Replaced && local.Stat.Size > 0 && e.scope.Appeared(e.trees.LocalPath(change.Node)):
		// A finished atomic save. A large file waits out the instant in which it would have to be read twice.
		if local.Stat.Size > rereadCheaply && isRacy(local.Stat, now) {
			return certainFrom(local.Stat).Sub(now)
		}
		return 0
	case e.traits.TrustedTimes && now.Sub(e.lastWrite(local.Stat)) >= settleWindow:
		if e.readiness.settle.at.get(local.Parent).Equal(now.Add(briefQuiet)) {
			return 0 // it came with its folder, and waits for that
		}
		return briefQuiet
	}
	return settleWindow
}

// lastWrite is when a file was last written, as far as its times tell. A copy
// that is under way may carry its source's old time, so where no writer shows,
// the change time counts too.
func (e *Engine) lastWrite(stat core.Stat) time.Time {
	if e.traits.SeesWriters {
		return modTime(stat)
	}
	return time.Unix(0, max(stat.ModTime, stat.ChangeTime))
}

// despiteWriter reports whether a file is ready even if a program has it open for writing.
func (e *Engine) despiteWriter(id core.NodeID, now time.Time) bool {
	return !e.Continuous || now.Sub(e.readiness.lastChange.get(id)) >= writerWindow
}

// resumeWaits treats what was unfinished at the last stop as just seen.
func (e *Engine) resumeWaits() {
	for _, id := range e.trees.Agenda.All() {
		e.resumeWait(id)
	}
	e.forgetTraces(e.Now())
}

func (e *Engine) resumeWait(id core.NodeID) {
	if e.trees.Traces.Has(id) {
		e.startWait(match.Change{Node: id, Kind: match.Moved}, e.Now())
	} else if local := e.trees.Local.Get(id); local != nil && (local.Unread() || local.Racy) {
		e.startWait(match.Change{Node: id, Kind: match.Written}, e.Now())
	}
}

// maybeBackup reports whether a file has just been renamed as a program's backup
// is. What landed in it would be thrown away with it when the save ends.
func (e *Engine) maybeBackup(id core.NodeID) bool {
	local, trace := e.trees.Local.Get(id), e.trees.Traces.Get(id)
	return e.Continuous && local != nil && trace != nil && local.Parent == trace.Last.Parent && names.IsBackup(local.Name, trace.Last.Name)
}

func (e *Engine) endWaits(now time.Time) {
	t, r := e.trees, &e.readiness
	for _, id := range r.settle.ring(now) {
		e.endWait(id)
	}
	for _, id := range r.recheck.ring(now) {
		if local := t.Local.Get(id); local != nil && local.Racy {
			e.markUnread(id)
		}
	}
	e.forgetTraces(now)
}

func (e *Engine) forgetTraces(now time.Time) {
	t, r := e.trees, &e.readiness
	for _, id := range r.forget.ring(now) {
		if t.Traces.Has(id) && !t.Local.Has(id) && t.Synced.Has(id) {
			r.forget.set(id, now.Add(match.Memory)) // its delete still waits, so it may yet turn up
		} else {
			t.Traces.Delete(id)
		}
	}
}

func (e *Engine) markUnread(id core.NodeID) {
	if local := e.trees.Local.Get(id); local != nil {
		unread := *local
		unread.Manifest, unread.Racy = core.BlobID{}, false
		e.trees.Local.Put(id, unread)
	}
}

// withContent returns a file's entry with the content that it had at the given time.
func (e *Engine) withContent(id core.NodeID, local tree.Local, content core.BlobID, at time.Time) tree.Local {
	local.Manifest = content
	local.Racy = isRacy(local.Stat, at)
	if local.Racy {
		e.readiness.recheck.set(id, certainFrom(local.Stat))
	}
	e.readiness.lastChange.remove(id)
	return local
}

// isRacy reports whether a write at the given time could leave a stat as it is.
func isRacy(stat core.Stat, at time.Time) bool { return at.Sub(modTime(stat)).Abs() < timeStep(stat) }

// timeStep is how close two writes can be and still leave the same time.
func timeStep(stat core.Stat) time.Duration {
	if stat.ModTime%int64(time.Second) == 0 {
		return 2 * time.Second // FAT's, the coarsest
	}
	return 20 * time.Millisecond // a kernel's tick, with room to spare
}

func certainFrom(stat core.Stat) time.Time { return modTime(stat).Add(timeStep(stat)) }
