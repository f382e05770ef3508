package tree

import (
	"iter"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// folders indexes a tree by parent and folded name. A name has several nodes
// where a disk tells case twins apart, or in the middle of an update.
type folders struct {
	first map[core.NodeID]map[string]core.NodeID // the lowest ID of each name
	twins map[core.Place][]core.NodeID           // all of a name that has several, in order
}

func newFolders() folders {
	return folders{map[core.NodeID]map[string]core.NodeID{}, map[core.Place][]core.NodeID{}}
}

func folded(place core.Place) core.Place {
	return core.Place{Parent: place.Parent, Name: names.Fold(place.Name)}
}

func (f folders) at(place core.Place) []core.NodeID { return f.appendAt(nil, folded(place)) }

func (f folders) appendAt(ids []core.NodeID, key core.Place) []core.NodeID {
	id, taken := f.first[key.Parent][key.Name]
	if !taken {
		return ids
	}
	if twins := f.twins[key]; twins != nil {
		return append(ids, twins...)
	}
	return append(ids, id)
}

// move takes a node from one place to another. Either may be nil.
func (f folders) move(id core.NodeID, from, to *core.Place) {
	if from != nil && to != nil && *from == *to {
		return
	}
	var scratch [2]core.NodeID
	if from != nil {
		key := folded(*from)
		f.set(key, slices.DeleteFunc(f.appendAt(scratch[:0], key), func(twin core.NodeID) bool { return twin == id }))
	}
	if to != nil {
		key := folded(*to)
		f.set(key, append(f.appendAt(scratch[:0], key), id))
	}
}

func (f folders) set(key core.Place, ids []core.NodeID) {
	slices.SortFunc(ids, core.NodeID.Compare)
	if delete(f.twins, key); len(ids) > 1 {
		f.twins[key] = append([]core.NodeID(nil), ids...)
	}
	switch folder := f.first[key.Parent]; {
	case len(ids) > 0 && folder == nil:
		f.first[key.Parent] = map[string]core.NodeID{key.Name: ids[0]}
	case len(ids) > 0:
		folder[key.Name] = ids[0]
	case len(folder) > 1:
		delete(folder, key.Name)
	default:
		delete(f.first, key.Parent)
	}
}

// within yields a folder's nodes in any order.
func (f folders) within(parent core.NodeID) iter.Seq[core.NodeID] {
	return func(yield func(core.NodeID) bool) {
		for name, id := range f.first[parent] {
			twins := f.twins[core.Place{Parent: parent, Name: name}]
			if twins == nil {
				twins = []core.NodeID{id}
			}
			for _, id := range twins {
				if !yield(id) {
					return
				}
			}
		}
	}
}

func (f folders) anyWithin(parent core.NodeID, test func(core.NodeID) bool) bool {
	for id := range f.within(parent) {
		if test(id) {
			return true
		}
	}
	return false
}
