package tree

import (
	"iter"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

type value interface {
	Node | Local | Trace | Choice | struct{}
}

// Row is a node's value in one table. A nil Value means that it has none.
type Row[V value] struct {
	ID    core.NodeID
	Value *V
}

// Table holds a value for some nodes, and knows which of them are not saved yet.
// Values are never changed in place, so one that was read stays as it was.
type Table[V value] struct {
	values  map[core.NodeID]*V
	unsaved Set
	undo    *[]Row[V] // during a rehearsal
	// changed keeps indexes and the agenda up to date.
	changed func(id core.NodeID, before, after *V)
}

func newTable[V value](changed func(id core.NodeID, before, after *V)) Table[V] {
	return Table[V]{values: map[core.NodeID]*V{}, changed: changed}
}

// Get returns a node's value, or nil. The caller must not change it.
func (t *Table[V]) Get(id core.NodeID) *V { return t.values[id] }

// Has reports whether the node has a value.
func (t *Table[V]) Has(id core.NodeID) bool { return t.values[id] != nil }

// Len counts the nodes that have a value.
func (t *Table[V]) Len() int { return len(t.values) }

// IDs lists the nodes that have a value, in order.
func (t *Table[V]) IDs() []core.NodeID { return sorted(maps.Keys(t.values)) }

// Put sets a node's value.
func (t *Table[V]) Put(id core.NodeID, v V) { t.Set(id, &v) }

// Delete removes a node's value, if it has one.
func (t *Table[V]) Delete(id core.NodeID) { t.Set(id, nil) }

// Set is Put, or Delete if v is nil. Tables may share v.
func (t *Table[V]) Set(id core.NodeID, v *V) {
	before := t.values[id]
	if before == nil && v == nil {
		return
	}
	if v == nil {
		delete(t.values, id)
	} else {
		t.values[id] = v
	}
	if t.undo != nil {
		*t.undo = append(*t.undo, Row[V]{id, before})
	} else {
		t.unsaved.Add(id)
	}
	t.changed(id, before, v)
}

// Rehearse starts a run of changes that are never saved, and returns the way to take them back.
func (t *Table[V]) Rehearse() (undo func()) {
	var before []Row[V]
	t.undo = &before
	return func() {
		t.Restore(before)
		t.undo = nil
	}
}

// Restore takes changes back, given the value before each.
func (t *Table[V]) Restore(before []Row[V]) {
	for _, row := range slices.Backward(before) {
		t.Set(row.ID, row.Value)
	}
}

func (t *Table[V]) load(rows []Row[V]) {
	for _, row := range rows {
		t.values[row.ID] = row.Value
		t.changed(row.ID, nil, row.Value)
	}
}

func (t *Table[V]) unsavedRows() []Row[V] {
	rows := make([]Row[V], 0, t.unsaved.Len())
	for _, id := range t.unsaved.order {
		rows = append(rows, Row[V]{id, t.values[id]})
	}
	return rows
}

func sorted(ids iter.Seq[core.NodeID]) []core.NodeID {
	return slices.SortedFunc(ids, core.NodeID.Compare)
}

// SortedKeys lists a map's nodes in order, so that no decision depends on map order.
func SortedKeys[V any](m map[core.NodeID]V) []core.NodeID { return sorted(maps.Keys(m)) }

// Set is a set of nodes that keeps the order in which they came. The zero value is empty.
type Set struct {
	order []core.NodeID
	has   map[core.NodeID]struct{}
}

// Add puts a node at the end, and reports whether it was not there already.
func (s *Set) Add(id core.NodeID) bool {
	if _, has := s.has[id]; has {
		return false
	}
	if s.has == nil {
		s.has = map[core.NodeID]struct{}{}
	}
	s.has[id] = struct{}{}
	s.order = append(s.order, id)
	return true
}

// Has reports whether a node is in the set.
func (s *Set) Has(id core.NodeID) bool {
	_, has := s.has[id]
	return has
}

// Len counts the nodes.
func (s *Set) Len() int { return len(s.order) }

// All returns the nodes. The caller must not change the result.
func (s *Set) All() []core.NodeID { return s.order }

// Take returns the nodes and empties the set.
func (s *Set) Take() []core.NodeID {
	order := s.order
	*s = Set{}
	return order
}
