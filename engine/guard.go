package engine

import (
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// GuardLimits are the most deletions in one burst that go through unasked.
type GuardLimits struct {
	Files   int
	Percent int // of the synced files
}

// DefaultGuardLimits suit most folders.
var DefaultGuardLimits = GuardLimits{Files: 500, Percent: 20}

const (
	guardFloor = 10 // deleting one file of three is no accident
	guardBurst = time.Minute
)

func (l GuardLimits) exceeded(deleted, total int) bool {
	return deleted > l.Files || deleted >= guardFloor && deleted*100 > l.Percent*total
}

// direction is which way a change travels.
type direction uint8

const (
	up direction = iota
	down
	inquiring // only a question travels
	directions
)

// guard holds back deletions that look like an accident, until they are approved.
// A file that is emptied counts as deleted.
type guard struct {
	trees    *tree.Trees
	limits   GuardLimits
	doomed   map[core.NodeID]direction
	approved map[core.NodeID]bool
	passed   [2][]time.Time // when each recent deletion went through
}

func newGuard(t *tree.Trees, limits GuardLimits) guard {
	return guard{trees: t, limits: limits, doomed: map[core.NodeID]direction{}, approved: map[core.NodeID]bool{}}
}

// judge reports whether syncing a node would delete or empty a file, and on which side.
func (g *guard) judge(id core.NodeID) (direction, bool) {
	t := g.trees
	local, synced, remote := t.Local.Get(id), t.Synced.Get(id), t.Remote.Get(id)
	if synced == nil || synced.Dir || local != nil && local.Unknown.IsIgnored() {
		return 0, false
	}
	keptHere := local != nil && (local.Unread() || local.Content(synced) == synced.Content)
	switch {
	case local == nil:
		return up, remote != nil && remote.Content == synced.Content && len(t.Holders(id)) == 0 && !t.Spared(id)
	case remote == nil:
		// One that only makes room for its successor does not wait, and rules that stay are no deletion.
		return down, keptHere && local.Place == synced.Place && !t.RemoteHasPath(t.LocalPath(id)) && !t.RulesHoldBack(id)
	case synced.Size > 0 && local.Stat.Size == 0:
		return up, remote.Content == synced.Content
	}
	return down, keptHere && synced.Size > 0 && remote.Size == 0
}

// note keeps the count right for a node that has changed.
func (g *guard) note(id core.NodeID) {
	if way, doomed := g.judge(id); doomed {
		g.doomed[id] = way
		return
	}
	delete(g.doomed, id)
	delete(g.approved, id)
	g.trees.Guarded.Delete(id)
}

// review decides which deletions wait. Those that have not settled count too, so
// that the first files of a large delete do not slip through. While any wait, so
// do later ones that go the same way.
func (g *guard) review(now time.Time) {
	var fresh [2][]core.NodeID
	var waiting, ripe [2]bool
	for id, way := range g.doomed {
		switch {
		case g.trees.Guarded.Has(id):
			waiting[way] = true
		case !g.approved[id]:
			fresh[way], ripe[way] = append(fresh[way], id), ripe[way] || !g.trees.Settling[id]
		}
	}
	for way, ids := range fresh {
		g.passed[way] = slices.DeleteFunc(g.passed[way], func(at time.Time) bool { return now.Sub(at) > guardBurst })
		count, total := len(ids)+len(g.passed[way]), g.trees.SyncedFiles()+len(g.passed[way])
		if ripe[way] && (waiting[way] || g.limits.exceeded(count, total)) {
			slices.SortFunc(ids, core.NodeID.Compare)
			for _, id := range ids {
				g.trees.Guarded.Put(id, struct{}{})
			}
		}
	}
}

// guardFailedSave holds back a file that was emptied on a disk with no room for
// what it held, which is how a save that failed looks.
func (e *Engine) guardFailedSave(id core.NodeID) {
	way, doomed := e.guard.doomed[id]
	if !doomed || way != up || !e.trees.Local.Has(id) || e.guard.approved[id] || e.trees.Guarded.Has(id) {
		return
	}
	if room, err := e.Disk.Room(e.trees.LocalPath(id)); err == nil && room < e.trees.Synced.Get(id).Size {
		e.trees.Guarded.Put(id, struct{}{})
	}
}

// pass counts a node's change towards the burst, if it was a deletion that nobody approved.
func (g *guard) pass(id core.NodeID, now time.Time) {
	if way, doomed := g.doomed[id]; doomed && !g.approved[id] {
		g.passed[way] = append(g.passed[way], now)
	}
	delete(g.doomed, id)
}
