package oplog

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// State is every node's heads, and the tree that they give. Each op costs what it changes.
type State struct {
	root    core.NodeID
	entries map[core.NodeID]*entry
	// touched holds the entries whose heads have changed since the last projection.
	touched map[*entry]struct{}

	// The rest is derived.
	fallen map[*entry]struct{} // not where their move put them, as that made a cycle
	// felled holds, for each folder that was in a cycle, those that fell from it.
	felled   map[*entry]map[*entry]struct{}
	troubled map[*entry]struct{} // may have a conflict
	unmerged map[*entry]struct{} // a text could not be read
	copies   map[core.NodeID]*item
	naming   naming
}

func newState(root core.NodeID) *State {
	return &State{
		root: root, entries: map[core.NodeID]*entry{}, touched: map[*entry]struct{}{},
		fallen: map[*entry]struct{}{}, troubled: map[*entry]struct{}{}, unmerged: map[*entry]struct{}{},
		copies: map[core.NodeID]*item{}, naming: newNaming(), felled: map[*entry]map[*entry]struct{}{},
	}
}

// Root returns the ID of the space's top folder.
func (s *State) Root() core.NodeID { return s.root }

// heads are all that the ops leave of a node. The lists are in order, and never changed in place.
type heads struct {
	id       core.NodeID
	dir      bool
	born     core.OpID // its first Create
	places   []placeHead
	contents []contentHead
	// merges holds what its texts have been merged to, which saves reading them again.
	// One with no Content says that they cannot be.
	merges []Revision
}

type placeHead struct {
	op        core.OpID
	to, prior core.Place
	deletes   bool
	saw       []core.OpID // the contents that a delete was meant for, in order
}

type contentHead struct {
	op core.OpID
	*Content
}

// entry is a node that some op has made, deleted or not.
type entry struct {
	heads
	at           core.Place // once there is no cycle
	counted      *entry     // the folder whose liveChildren includes it
	liveChildren int
	// revivedElsewhere means, in an excerpt, that it has live children which are left out.
	revivedElsewhere bool
	alive            bool
	item             *item // nil unless it is alive
	copies           []*item
}

// fits tests an op against the nodes that there are.
func (s *State) fits(op *Op) error {
	e := s.entries[op.Node]
	switch {
	case op.Node == s.root:
		return invalid("the top folder cannot be changed")
	case e == nil && op.Kind != Create:
		return invalid("the node %s does not exist", op.Node)
	case e != nil && (op.Kind == Create && e.dir != op.Dir || e.dir && !op.setsPlace()):
		return invalid("the node %s is of another kind", op.Node)
	}
	for _, place := range op.places() {
		if folder := s.entries[place.Parent]; place.Parent != s.root && (folder == nil || !folder.dir) {
			return invalid("there is no folder %s", place.Parent)
		}
	}
	return nil
}

func (s *State) apply(op *Op) {
	e := s.entries[op.Node]
	if e == nil {
		e = s.add(heads{id: op.Node, dir: op.Dir})
	}
	e.take(op)
	s.touched[e] = struct{}{}
}

func (s *State) add(h heads) *entry {
	e := &entry{heads: h}
	s.entries[h.id], s.touched[e] = e, struct{}{}
	return e
}

func (h *heads) take(op *Op) {
	if op.Kind == Create && (h.born.IsZero() || op.ID.Compare(h.born) < 0) {
		h.born = op.ID
	}
	places, contents := sorted(op.Places), sorted(op.Contents)
	if op.setsPlace() {
		head := placeHead{op: op.ID, to: op.To, prior: cmp.Or(op.Prior, op.To)}
		if op.Kind == Delete {
			head.deletes, head.saw = true, contents
		}
		h.places = append(slices.DeleteFunc(slices.Clone(h.places), func(p placeHead) bool { return among(places, p.op) }), head)
		slices.SortFunc(h.places, func(a, b placeHead) int { return a.op.Compare(b.op) })
	}
	if op.Content == nil && op.Kind != Drop {
		return
	}
	h.contents = slices.DeleteFunc(slices.Clone(h.contents), func(c contentHead) bool { return among(contents, c.op) })
	if op.Content != nil {
		h.contents = append(h.contents, contentHead{op.ID, op.Content})
		slices.SortFunc(h.contents, func(a, b contentHead) int { return a.op.Compare(b.op) })
	}
}

func sorted(ids []core.OpID) []core.OpID {
	return slices.Compact(slices.SortedFunc(slices.Values(ids), core.OpID.Compare))
}

func among(sorted []core.OpID, id core.OpID) bool {
	_, found := slices.BinarySearchFunc(sorted, id, core.OpID.Compare)
	return found
}

// winner is the latest head that puts the node somewhere, or else the latest delete.
func (h *heads) winner() placeHead {
	for _, head := range slices.Backward(h.places) {
		if !head.deletes {
			return head
		}
	}
	return h.places[len(h.places)-1]
}

// standsAlone reports whether the node is alive whatever it holds: no delete has seen all of it.
func (h *heads) standsAlone() bool {
	unseen := func(c contentHead) bool {
		return !slices.ContainsFunc(h.places, func(p placeHead) bool { return among(p.saw, c.op) })
	}
	return !h.winner().deletes && (h.dir || len(h.contents) > 0) || slices.ContainsFunc(h.contents, unseen)
}

func (h *heads) placeIDs() (ids []core.OpID) {
	for _, head := range h.places {
		ids = append(ids, head.op)
	}
	return ids
}

func idsOf(contents []contentHead) (ids []core.OpID) {
	for _, head := range contents {
		ids = append(ids, head.op)
	}
	return ids
}
