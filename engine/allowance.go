package engine

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

const unlimited = math.MaxInt64

// allowance keeps what goes up within the account's limits. A file that waits for
// room is no problem to be tried again: it may still move, or be deleted.
type allowance struct {
	// quota limits the sizes in the remote tree, so that tree tells how much of it is used.
	quota int64
	// promised is what each file on its way will add to them.
	promised      map[core.NodeID]int64
	promisedBytes int64

	// storage is the room that the server last told of, and spent the least that has been sent for it since.
	storage, spent int64

	// unread are the files that were turned away, and tightest the least room that any of them met.
	unread   map[core.NodeID]shortage
	tightest headroom
	// unfit have been read, and were left out of the last commit.
	unfit []core.NodeID
}

// headroom is what is left under each limit.
type headroom struct{ quota, storage int64 }

// shortage is why a file was turned away.
type shortage struct {
	storage bool // and not the quota
	// refused is the file as it was when the server refused its bytes, with that much room.
	refused core.Stat
	room    int64
	// unmeasured means that room is only a bound, until the server is next asked.
	unmeasured bool
}

func newAllowance() allowance {
	return allowance{quota: unlimited, storage: unlimited, promised: map[core.NodeID]int64{}, unread: map[core.NodeID]shortage{}}
}

func (a *allowance) hear(space api.Space) {
	a.quota, a.storage, a.spent = unlimited, unlimited, 0
	if space.Quota != nil {
		a.quota = space.Quota.Limit
	}
	if space.Storage != nil {
		a.storage = space.Storage.Room()
	}
	for id, s := range a.unread {
		if s.unmeasured {
			s.room, s.unmeasured = min(s.room, a.storage), false
			a.unread[id], a.tightest.storage = s, min(a.tightest.storage, s.room)
		}
	}
}

// full counts nearly full as full, so that a whole folder is not read to find what little fits.
func (a *allowance) full() bool { return a.storage < chunker.MaxSize }

func (a *allowance) filesWait() bool { return len(a.unread)+len(a.unfit) > 0 }

// forget drops what is held for a node that has gone up, or has nothing to send.
func (a *allowance) forget(id core.NodeID) {
	a.promisedBytes -= a.promised[id]
	delete(a.promised, id)
	delete(a.unread, id)
}

func (e *Engine) headroom() headroom {
	a := &e.allowance
	return headroom{quota: a.quota - e.trees.RemoteBytes() - a.promisedBytes, storage: a.storage - a.spent}
}

// admit reports whether a file may be read, and if so counts it as on its way.
func (e *Engine) admit(id core.NodeID) bool {
	a, local := &e.allowance, e.trees.Local.Get(id)
	before := a.unread[id]
	a.forget(id)
	growth, familiar := e.growth(id)
	switch room := e.headroom(); {
	case before.refused == local.Stat && a.storage <= before.room:
		e.turnAway(id, before)
	case familiar:
		return true // there is most likely nothing to send, and a download may be waiting to know
	case a.full(), growth > max(room.storage, 0):
		e.turnAway(id, shortage{storage: true})
	case growth > max(room.quota, 0):
		e.turnAway(id, shortage{})
	default:
		if a.storage != unlimited {
			a.spent += growth
		}
		if a.quota != unlimited {
			a.promised[id], a.promisedBytes = growth, a.promisedBytes+growth
		}
		return true
	}
	return false
}

// growth returns how much larger a file is than what it replaces on the server,
// and whether it has the size and time of a version that the server has had.
func (e *Engine) growth(id core.NodeID) (bytes int64, familiar bool) {
	t := e.trees
	local, replaced := t.Local.Get(id), t.Remote.Get(id)
	if replaced == nil {
		namesake, _ := t.RemoteAt(local.Place)
		replaced = t.Remote.Get(namesake)
	}
	if bytes = local.Stat.Size; replaced != nil {
		bytes = max(bytes-replaced.Size, 0)
	}
	like := func(n *tree.Node) bool {
		return n != nil && n.Size == local.Stat.Size && n.ModTime == local.Stat.ModTime
	}
	return bytes, like(replaced) || like(t.Synced.Get(id))
}

func (e *Engine) turnAway(id core.NodeID, why shortage) {
	a, room := &e.allowance, e.headroom()
	if len(a.unread) > 0 {
		room = headroom{min(room.quota, a.tightest.quota), min(room.storage, a.tightest.storage)}
	}
	a.unread[id], a.tightest = why, room
}

// offerRoom has the files that were turned away judged again, if there is more room than they met.
func (e *Engine) offerRoom() {
	a, room := &e.allowance, e.headroom()
	if len(a.unread) == 0 || room.quota <= a.tightest.quota && room.storage <= a.tightest.storage {
		return
	}
	a.tightest = room
	for _, id := range tree.SortedKeys(a.unread) {
		e.trees.Agenda.Add(id)
	}
}

// endPromises frees the room held for files that did not go up after all, once
// nothing is on its way. It reports whether other files may want it.
func (e *Engine) endPromises() bool {
	a := &e.allowance
	if len(a.promised) == 0 || e.transfers.sending() {
		return false
	}
	a.promised, a.promisedBytes = map[core.NodeID]int64{}, 0
	return len(a.unread) > 0
}

// passesQuota reports whether a step on the server would take the remote tree over the quota.
func (e *Engine) passesQuota(step plan.Step) bool {
	t := e.trees
	if step.Op != plan.MakeRemote && step.Op != plan.UpdateRemote || t.Local.Get(step.Node).Dir() {
		return false
	}
	growth := t.Local.Get(step.Node).Stat.Size
	if remote := t.Remote.Get(step.Node); remote != nil {
		growth -= remote.Size
	}
	return growth > max(e.allowance.quota-t.RemoteBytes(), 0)
}

// shortages says of each file that waits for room why it does.
func (e *Engine) shortages() map[core.NodeID]string {
	a, reasons := &e.allowance, map[core.NodeID]string{}
	overQuota := fmt.Sprintf("does not fit in the quota (%s of %s used); delete other files or ask the admin for more, and it syncs by itself",
		humanize.IBytes(uint64(e.trees.RemoteBytes())), humanize.IBytes(uint64(a.quota)))
	for id, s := range a.unread {
		switch local := e.trees.Local.Get(id); {
		case local == nil || !local.Unread():
		case s.storage:
			reasons[id] = "is too big for the storage on the server; ask the admin for more room, and it syncs by itself"
		default:
			reasons[id] = overQuota
		}
	}
	for _, id := range a.unfit {
		if e.trees.Local.Has(id) {
			reasons[id] = overQuota
		}
	}
	return reasons
}
