package oplog

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// Trial applies ops that may have to be taken back, at a cost that follows them and not the tree.
type Trial struct {
	r       *Replica
	applied []core.OpID
	// What the ops have replaced. Nil stands for what did not exist.
	heads    map[core.NodeID]*heads
	sums     Sums
	frontier []core.OpID
	// hidden holds the originals of the conflict copies that the ops have made real.
	hidden []*entry
}

// Try begins a trial on a replica that has been projected. One that is to stand needs no end.
func (r *Replica) Try() *Trial { return &Trial{r: r, heads: map[core.NodeID]*heads{}, sums: Sums{}} }

// Apply is [Replica.Apply].
func (t *Trial) Apply(op Op) error {
	r := t.r
	if err := r.Check(&op); err != nil {
		return err
	}
	if _, saved := t.heads[op.Node]; !saved {
		t.heads[op.Node] = nil
		if e := r.entries[op.Node]; e != nil {
			t.heads[op.Node] = new(e.heads)
		} else if copied := r.copies[op.Node]; copied != nil {
			t.hidden = append(t.hidden, copied.of)
		}
	}
	if _, saved := t.sums[op.ID.Replica]; !saved {
		t.sums[op.ID.Replica] = nil
		if sum := r.sums[op.ID.Replica]; sum != nil {
			t.sums[op.ID.Replica] = new(*sum)
		}
	}
	for _, id := range op.needs() {
		if _, was := r.frontier[id]; was {
			t.frontier = append(t.frontier, id)
		}
	}
	t.applied = append(t.applied, op.ID)
	return r.Apply(op)
}

// Undo leaves the replica as the trial found it, projected. Any later trial must have been undone.
func (t *Trial) Undo(texts Texts) {
	r := t.r
	for _, id := range t.frontier {
		r.frontier[id] = struct{}{}
	}
	for _, id := range slices.Backward(t.applied) {
		delete(r.frontier, id)
		r.members.remove(id)
	}
	for author, sum := range t.sums {
		if r.sums[author] = sum; sum == nil {
			delete(r.sums, author)
		}
	}
	var made []*entry
	for id, was := range t.heads {
		e := r.entries[id]
		if r.touched[e] = struct{}{}; was != nil {
			e.heads = *was
			continue
		}
		// A new node leaves the tree as a deleted one does, and is then forgotten.
		e.heads = heads{id: id, dir: e.dir, born: e.born, places: []placeHead{{to: core.Place{Parent: r.root}, deletes: true}}}
		made = append(made, e)
	}
	_, _ = r.Project(texts) // A text that cannot be merged now could not be before.
	for _, e := range made {
		delete(r.entries, e.id)
		delete(r.fallen, e)
	}
	for _, e := range t.hidden {
		r.touched[e] = struct{}{}
	}
	for id, was := range t.heads {
		if was != nil { // One of its copies may have the ID of a node that was in the way until now.
			r.touched[r.entries[id]] = struct{}{}
		}
	}
	_, _ = r.Project(texts)
}
