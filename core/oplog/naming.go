package oplog

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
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
	born     core.OpID // the entry's, as it was when the claims were put in order
	want     core.Place
	revision Revision
	// tried is the names that it has a claim to. It has been given the last, and others have the rest.
	tried []string
}

func (it *item) isCopy() bool { return it.id != it.of.id }

func (it *item) name() string { return it.tried[len(it.tried)-1] }

func (it *item) place() core.Place { return core.Place{Parent: it.want.Parent, Name: it.name()} }

func (it *item) slot(name string) core.Slot {
	return core.Slot{Parent: it.want.Parent, Key: names.Fold(name)}
}

// choice returns the name that an item tries for once so many have been taken. The later
// ones come from its ID, so that items which start alike do not queue for every name.
func (it *item) choice(taken int) string {
	if it.isCopy() {
		attempt := 1 + taken
		if taken > 0 {
			attempt += int(binary.BigEndian.Uint32(it.id[12:]) % 1_000_000)
		}
		return names.Conflict(it.want.Name, false, it.revision.Author, time.Unix(it.revision.Time, 0).UTC(), attempt)
	}
	switch taken {
	case 0:
		return it.want.Name
	case 1:
		return names.Suffixed(it.want.Name, it.of.dir, hex.EncodeToString(it.id[13:])) // its start is a time
	}
	return names.Suffixed(it.want.Name, it.of.dir, hex.EncodeToString(it.id[:])+"-"+strconv.Itoa(taken))
}

// claim is an item's to one of the names that it has tried.
type claim struct {
	*item
	index int
}

// compare puts the better first: one to a name that an author gave, and then the older item's.
func (c claim) compare(other claim) int {
	return cmp.Or(c.madeUp()-other.madeUp(), c.born.Compare(other.born), c.id.Compare(other.id), c.index-other.index)
}

func (c claim) madeUp() int {
	if c.isCopy() {
		return 1
	}
	return min(c.index, 1)
}

// naming gives each item a name that no other in its folder has, whatever their case.
// The names do not depend on the order in which the items enter and leave.
type naming struct {
	// claims are in order. The first has the name.
	claims map[core.Slot][]claim
	// displaced holds the items whose name no author gave.
	displaced map[*item]struct{}
	// changed notes the nodes that may show otherwise than at the last projection.
	changed map[core.NodeID]struct{}
}

func newNaming() naming {
	return naming{claims: map[core.Slot][]claim{}, displaced: map[*item]struct{}{}, changed: map[core.NodeID]struct{}{}}
}

// enter has an item try for its next name, and whoever loses by that for theirs.
func (n *naming) enter(it *item) {
	for it != nil {
		c := claim{it, len(it.tried)}
		it.tried = append(it.tried, it.choice(c.index))
		n.note(it)
		slot := it.slot(it.name())
		at, _ := slices.BinarySearchFunc(n.claims[slot], c, claim.compare)
		claims := slices.Insert(n.claims[slot], at, c)
		if n.claims[slot] = claims; len(claims) == 1 {
			it = nil
		} else if at == 0 {
			it = claims[1].item
		}
	}
}

// leave frees an item's name for the next in line, and that one's for the next.
func (n *naming) leave(it *item) {
	for next := (claim{it, -1}); next.item != nil; {
		it, keep := next.item, next.index+1
		next = claim{}
		for index := keep; index < len(it.tried); index++ {
			slot := it.slot(it.tried[index])
			at, _ := slices.BinarySearchFunc(n.claims[slot], claim{it, index}, claim.compare)
			if claims := slices.Delete(n.claims[slot], at, at+1); len(claims) == 0 {
				delete(n.claims, slot)
			} else if n.claims[slot] = claims; at == 0 {
				next = claims[0]
			}
		}
		it.tried = it.tried[:keep]
		n.note(it)
	}
}

func (n *naming) note(it *item) {
	n.changed[it.id] = struct{}{}
	if last := len(it.tried) - 1; last >= 0 && (claim{it, last}).madeUp() > 0 {
		n.displaced[it] = struct{}{}
	} else {
		delete(n.displaced, it)
	}
}
