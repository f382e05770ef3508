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
		w.spans(r.members[author])
	}
	w.count(len(r.entries))
	for _, id := range slices.SortedFunc(maps.Keys(r.entries), core.NodeID.Compare) {
		w.heads(&r.entries[id].heads)
	}
	sum := HashOf(w.data)
	return append(w.data, sum[:]...)
}

// spans are all of a snapshot that grows with the history. Authors who take turns have
// one for each op, so a span of one counter soon after the last takes a single byte.
func (w *writer) spans(spans []span) {
	w.count(len(spans))
	free := int64(1) // the first counter that could start one
	for _, s := range spans {
		longer := min(s.last-s.first, 1)
		if w.number((s.first-free)<<1 | longer); longer > 0 {
			w.number(s.last - s.first - 1)
		}
		free = s.last + 2
	}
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
		if r.sums[author] != nil {
			in.fail()
		}
		r.sums[author], r.members[author] = in.author()
	}
	for range in.count(len(root)) {
		r.add(in.heads())
	}
	err := in.end()
	if err == nil {
		err = r.checkEntries()
	}
	if err != nil {
		return nil, fmt.Errorf("read a base: %w", err)
	}
	return r, nil
}

func (r *reader) author() (total *sum, spans []span) {
	var raw [2 * lanes]byte
	r.raw(raw[:])
	total = &sum{}
	_, _ = binary.Decode(raw[:], binary.LittleEndian, total.lanes[:]) // the sizes are equal
	if spans = make([]span, r.count(1)); len(spans) == 0 {
		r.fail()
	}
	free := int64(1)
	for i := range spans {
		gap := r.number()
		s := span{free + gap>>1, free + gap>>1}
		if gap&1 != 0 {
			s.last += 1 + r.number()
		}
		if s.last < s.first || s.last >= maxNumber {
			r.fail()
			break
		}
		spans[i], free, total.count = s, s.last+2, total.count+s.last-s.first+1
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
	for range r.count(3) {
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
		if err := e.check(); err != nil {
			return err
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

func (h *heads) check() (err error) {
	if h.id.IsZero() || len(h.places) == 0 || h.dir && len(h.contents) > 0 {
		return invalid("the node %s has no place, or is of no kind", h.id)
	}
	if !ascending(h.placeIDs()) || !ascending(idsOf(h.contents)) || slices.ContainsFunc(h.places, func(p placeHead) bool { return !ascending(p.saw) }) {
		return invalid("the heads of the node %s are out of order", h.id)
	}
	for _, head := range h.contents {
		err = cmp.Or(err, head.check(head.op))
	}
	for _, merged := range h.merges {
		if merged.Content != nil && len(merged.Heads) > 0 {
			err = cmp.Or(err, merged.check(merged.latest()))
		}
	}
	return err
}

func ascending(ids []core.OpID) bool {
	for i := 1; i < len(ids); i++ {
		if ids[i-1].Compare(ids[i]) >= 0 {
			return false
		}
	}
	return true
}
