package oplog

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// item is something in the tree: a node that is alive, or a conflict copy of one.
type item struct {
	id       core.NodeID
	of       *entry
	want     core.Place
	name     string // that it has been given
	revision Revision
}

func (it *item) isCopy() bool { return it.id != it.of.id }

func (it *item) slot(name string) core.Slot {
	return core.Slot{Parent: it.want.Parent, Key: names.Fold(name)}
}

// compare puts the one first that has the better claim to a name: the older.
func (it *item) compare(other *item) int {
	return cmp.Or(it.of.born.Compare(other.of.born), it.id.Compare(other.id))
}

// otherName is what an item is called if it cannot have the name that it wants.
func (it *item) otherName(attempt int) string {
	if it.isCopy() {
		return names.Conflict(it.want.Name, false, it.revision.Author, time.Unix(it.revision.Time, 0).UTC(), attempt)
	}
	suffix := hex.EncodeToString(it.id[len(it.id)-3:]) // its start is a time
	if attempt > 1 {
		suffix += "-" + strconv.Itoa(attempt)
	}
	return names.Suffixed(it.want.Name, it.of.dir, suffix)
}

// naming gives each item a name that no other in its folder has, whatever their case.
type naming struct {
	holders map[core.Slot]*item
	// waiting holds, by folder, the items that do not have the name that they want.
	waiting map[core.NodeID]map[*item]struct{}
	stale   map[core.NodeID]struct{}
}

func newNaming() naming {
	return naming{holders: map[core.Slot]*item{}, waiting: map[core.NodeID]map[*item]struct{}{}, stale: map[core.NodeID]struct{}{}}
}

func (n *naming) enter(it *item) {
	folder := it.want.Parent
	if n.waiting[folder] == nil {
		n.waiting[folder] = map[*item]struct{}{}
	}
	n.waiting[folder][it], n.stale[folder] = struct{}{}, struct{}{}
}

func (n *naming) leave(it *item) {
	n.release(it)
	delete(n.waiting[it.want.Parent], it)
	n.stale[it.want.Parent] = struct{}{}
}

func (n *naming) release(it *item) {
	if slot := it.slot(it.name); n.holders[slot] == it {
		delete(n.holders, slot)
	}
}

// resolve names all that wait in the folders that have changed, and notes whose name is new.
func (n *naming) resolve(changed map[core.NodeID]struct{}) {
	give := func(it *item, name string) {
		if n.holders[it.slot(name)] = it; name != it.name {
			it.name, changed[it.id] = name, struct{}{}
		}
	}
	for folder := range n.stale {
		waiting := n.waiting[folder]
		for it := range waiting {
			n.release(it)
		}
		for _, it := range slices.SortedFunc(maps.Keys(waiting), (*item).compare) {
			if holder := n.holders[it.slot(it.want.Name)]; !it.isCopy() && (holder == nil || it.compare(holder) < 0) {
				give(it, it.want.Name)
				if delete(waiting, it); holder != nil {
					waiting[holder] = struct{}{}
				}
			}
		}
		for _, it := range slices.SortedFunc(maps.Keys(waiting), (*item).compare) {
			attempt := 1
			for n.holders[it.slot(it.otherName(attempt))] != nil {
				attempt++
			}
			give(it, it.otherName(attempt))
		}
		if len(waiting) == 0 {
			delete(n.waiting, folder)
		}
	}
	n.stale = map[core.NodeID]struct{}{}
}
