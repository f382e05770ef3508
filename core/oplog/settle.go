package oplog

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// Some of the tree is as it is only because of a conflict: a copy, a revived node, a
// folder that fell back, a name that another has. An author's change would move or remove
// those unasked, so the draft first writes them down as they show.

// settleToLeave prepares for a node to give up its place.
func (d *draft) settleToLeave(e *entry, to core.Place) {
	d.makeCopiesReal(e)
	if e.item != nil {
		if to.Parent != e.at.Parent || names.Fold(to.Name) != names.Fold(e.item.name()) {
			d.settleRivals(e.id)
		}
		d.settleFolders(e.at.Parent)
	}
	d.settleCycles(e)
}

// settleRivals lets those who wait for an item's name keep the ones that they have.
func (d *draft) settleRivals(id core.NodeID) {
	it := d.item(id)
	slot := it.slot(it.name())
	d.load(claimants(d.source.naming.claims[slot])...)
	for _, rival := range claimants(d.naming.claims[slot]) {
		switch it := d.item(rival); {
		case rival == id || it == nil:
		case it.isCopy():
			d.dropCopy(it, true)
		default:
			place := it.place()
			d.makeCopiesReal(it.of)
			d.keepAt(it.of, place)
		}
	}
}

func claimants(claims []claim) (ids []core.NodeID) {
	for _, c := range claims {
		ids = append(ids, c.id)
	}
	return ids
}

// settleFolders gives each folder on the way up that is only revived, or has fallen back, its place for good.
func (d *draft) settleFolders(id core.NodeID) {
	d.settleCycles(d.entries[id])
	for e := d.entries[id]; e != nil; e = d.entries[e.at.Parent] {
		if e.winner().deletes {
			d.keepAt(e, e.at)
		}
	}
}

// settleCycles keeps where it is each folder whose fall a folder may have had a part in.
func (d *draft) settleCycles(folder *entry) {
	var ops []Op
	seen := map[*entry]bool{nil: true}
	for above := []*entry{folder}; len(above) > 0 && len(d.fallen) > 0; above = above[1:] {
		e := above[0]
		if seen[e] {
			continue
		}
		seen[e], above = true, append(above, d.entries[e.at.Parent])
		if _, fell := d.fallen[e]; fell {
			move := e.winner()
			above = append(above, d.entries[move.to.Parent], d.entries[move.prior.Parent])
			if move.deletes {
				ops = append(ops, Op{Kind: Delete, Node: e.id, To: e.at, Places: e.placeIDs()})
			} else {
				ops = append(ops, e.moveTo(e.at))
			}
		}
	}
	for _, op := range ops {
		d.emit(op)
	}
}

func (d *draft) keepAt(e *entry, place core.Place) {
	d.settleCycles(e)
	d.emit(e.moveTo(place))
}

func (e *entry) moveTo(to core.Place) Op {
	return Op{Kind: Move, Node: e.id, To: to, Prior: e.at, Places: e.placeIDs()}
}

func (d *draft) makeCopiesReal(e *entry) {
	for _, copied := range slices.Clone(e.copies) {
		if copied = d.copies[copied.id]; copied != nil {
			d.dropCopy(copied, true)
		}
	}
}

// dropCopy removes a conflict copy, perhaps for a real node with the same ID, name and version.
func (d *draft) dropCopy(copied *item, makeReal bool) {
	original, place := copied.of, copied.place()
	if original.winner().deletes {
		d.keepAt(original, original.at) // the copy may be all that revives it
	}
	if makeReal {
		content := *copied.revision.Content
		content.Seed, content.Weave = core.BlobID{}, nil
		d.emit(Op{Kind: Create, Node: copied.id, To: place, Content: &content})
	} else if d.copies[copied.id] != nil {
		d.settleRivals(copied.id)
	}
	d.emit(Op{Kind: Drop, Node: original.id, Contents: copied.revision.Heads})
}
