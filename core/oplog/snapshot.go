package oplog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// snapshotFormat starts a snapshot.
const snapshotFormat = 1

// Snapshot returns all that the replica is, but for the ops that are pending. Replicas
// with the same ops give the same bytes, once they have been projected.
func (r *Replica) Snapshot() []byte {
	w := newWriter(snapshotFormat)
	w.raw(r.root[:])
	w.opIDs(r.Frontier())
	w.count(len(r.members))
	for _, author := range slices.SortedFunc(maps.Keys(r.members), core.ReplicaID.Compare) {
		w.replica(author)
		w.raw(r.sums[author].bytes())
		w.count(len(r.members[author]))
		var end int64
		for _, s := range r.members[author] {
			w.number(s.first - end)
			w.number(s.last - s.first)
			end = s.last
		}
	}
	w.count(len(r.entries))
	for _, id := range slices.SortedFunc(maps.Keys(r.entries), core.NodeID.Compare) {
		w.heads(&r.entries[id].heads)
	}
	sum := HashOf(w.data)
	return append(w.data, sum[:]...)
}

func (w *writer) heads(h *heads) {
	w.raw(h.id[:])
	w.flag(h.dir)
	w.opID(h.born)
	w.count(len(h.places))
	for _, head := range h.places {
		w.opID(head.op)
		w.place(head.to)
		if w.flag(head.prior != head.to); head.prior != head.to {
			w.place(head.prior)
		}
		w.flag(head.deletes)
		w.opIDs(head.saw)
	}
	w.count(len(h.contents))
	for _, head := range h.contents {
		w.opID(head.op)
		w.content(head.Content)
	}
	w.count(len(h.merges))
	for _, merged := range h.merges {
		w.revision(merged)
	}
}

// Load reads a snapshot. The tree is empty until [State.Project], which then reads no text.
func Load(snapshot []byte) (*Replica, error) {
	body := snapshot[:max(len(snapshot)-len(Hash{}), 0)]
	in := newReader(body, snapshotFormat)
	if sum := HashOf(body); !bytes.Equal(sum[:], snapshot[len(body):]) {
		in.fail()
	}
	var root core.NodeID
	in.raw(root[:])
	r := NewReplica(root)
	for _, id := range in.opIDs() {
		r.frontier[id] = struct{}{}
	}
	for range in.count(2 * lanes) {
		author := in.replica()
		r.sums[author], r.members[author] = in.author()
	}
	for range in.count(len(root)) {
		r.add(in.heads())
	}
	if err := cmp.Or(in.end(), r.checkEntries()); err != nil {
		return nil, fmt.Errorf("read a base: %w", err)
	}
	return r, nil
}

func (r *reader) author() (total *sum, spans []span) {
	var raw [2 * lanes]byte
	r.raw(raw[:])
	total = &sum{}
	_, _ = binary.Decode(raw[:], binary.LittleEndian, total.lanes[:]) // the sizes are equal
	spans = make([]span, r.count(2))
	var end int64
	for i := range spans {
		first := end + r.number()
		spans[i] = span{first, first + r.number()}
		end, total.count = spans[i].last, total.count+spans[i].last-first+1
	}
	return total, spans
}

func (r *reader) heads() (h heads) {
	r.raw(h.id[:])
	h.dir, h.born = r.flag(), r.opID()
	for range r.count(len(h.id)) {
		head := placeHead{op: r.opID(), to: r.place()}
		if head.prior = head.to; r.flag() {
			head.prior = r.place()
		}
		head.deletes, head.saw = r.flag(), r.opIDs()
		h.places = append(h.places, head)
	}
	for range r.count(len(h.id)) {
		h.contents = append(h.contents, contentHead{r.opID(), r.content()})
	}
	for range r.count(len(h.id)) {
		h.merges = append(h.merges, r.revision())
	}
	return h
}

// checkEntries makes sure that a snapshot from elsewhere holds together as ops would have made it.
func (s *State) checkEntries() error {
	if len(s.entries) != len(s.touched) {
		return invalid("it has a node twice")
	}
	for _, e := range s.entries {
		if len(e.places) == 0 || e.dir && len(e.contents) > 0 {
			return invalid("the node %s has no place, or is of no kind", e.id)
		}
		for _, head := range e.places {
			move := Op{Kind: Move, Node: e.id, To: head.to, Prior: head.prior}
			if err := cmp.Or(s.fits(&move), names.Check(head.to.Name), names.Check(head.prior.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}
