package oplog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/craft-cloud/craft-cloud/core"
)

// Replica is a set of ops that lacks none that any of them depends on, and the state
// that they give. It keeps no op's body, so it costs what the tree does.
// It is not safe for concurrent use.
type Replica struct {
	*State
	members  members
	frontier map[core.OpID]struct{}
	sums     Sums
	// pending holds the ops that came early, under one that each waits for.
	pending map[core.OpID][]Op
}

// NewReplica returns one with no ops.
func NewReplica(root core.NodeID) *Replica {
	return &Replica{State: newState(root), members: members{}, frontier: map[core.OpID]struct{}{}, sums: Sums{}, pending: map[core.OpID][]Op{}}
}

// Has reports whether an op with that ID has been applied.
func (r *Replica) Has(id core.OpID) bool {
	_, has := r.members.find(id)
	return has
}

// Last returns a replica's latest op, or none.
func (r *Replica) Last(author core.ReplicaID) core.OpID {
	if spans := r.members[author]; len(spans) > 0 {
		return core.OpID{Counter: spans[len(spans)-1].last, Replica: author}
	}
	return core.OpID{}
}

// Sums digest all the ops. The caller must not change them.
func (r *Replica) Sums() Sums { return r.sums }

// Frontier is the ops that no other depends on, in order. It stands for the whole set.
type Frontier []core.OpID

// Frontier returns the replica's.
func (r *Replica) Frontier() Frontier {
	return slices.SortedFunc(maps.Keys(r.frontier), core.OpID.Compare)
}

// Encode returns the stored form.
func (f Frontier) Encode() []byte {
	w := newWriter(opFormat)
	w.opIDs(f)
	return w.data
}

// DecodeFrontier reads that.
func DecodeFrontier(data []byte) (Frontier, error) {
	r := newReader(data, opFormat)
	f := r.opIDs()
	return f, r.end()
}

// Commit returns the ID of the commit that leaves a space at this frontier.
func (f Frontier) Commit() core.CommitID { return derive[core.CommitID]("frontier", f.Encode()) }

// derive makes an ID that every replica makes alike.
func derive[ID ~[16]byte](purpose string, from ...[]byte) (id ID) {
	blake3.DeriveKey("craft-cloud op log "+purpose, slices.Concat(from...), id[:])
	return id
}

// Check returns why an op cannot be applied now: [ErrKnown], [ErrEarly] or [ErrInvalid].
func (r *Replica) Check(op *Op) error {
	if err := op.check(); err != nil {
		return err
	}
	if r.Has(op.ID) {
		return ErrKnown
	}
	if !r.awaited(op).IsZero() {
		return ErrEarly
	}
	return r.fits(op)
}

func (r *Replica) awaited(op *Op) core.OpID {
	for _, id := range op.needs() {
		if !r.Has(id) {
			return id
		}
	}
	return core.OpID{}
}

// Apply adds an op, or changes nothing. The tree shows it after [State.Project].
func (r *Replica) Apply(op Op) error {
	if err := r.Check(&op); err != nil {
		return err
	}
	r.members.add(op.ID)
	for _, id := range op.needs() {
		delete(r.frontier, id)
	}
	r.frontier[op.ID] = struct{}{}
	r.sums.Add(op.ID.Replica, HashOf(op.Encode()))
	r.apply(&op)
	return nil
}

// Receive is Apply for ops in any order. It passes over a known one, and keeps one that
// is early until its turn. It returns those that it has applied, and the first that is invalid.
func (r *Replica) Receive(ops ...Op) (applied []Op, err error) {
	for queue := slices.Clone(ops); len(queue) > 0; queue = queue[1:] {
		op := queue[0]
		switch refusal := r.Apply(op); {
		case refusal == nil:
			applied, queue = append(applied, op), append(queue, r.pending[op.ID]...)
			delete(r.pending, op.ID)
		case errors.Is(refusal, ErrEarly):
			awaited := r.awaited(&op)
			r.pending[awaited] = append(r.pending[awaited], op)
		case !errors.Is(refusal, ErrKnown):
			err = cmp.Or(err, fmt.Errorf("%s: %w", op.ID, refusal))
		}
	}
	return applied, err
}

// Pending lists the ops that wait for their turn, in order.
func (r *Replica) Pending() (ids []core.OpID) {
	for _, ops := range r.pending {
		for _, op := range ops {
			ids = append(ids, op.ID)
		}
	}
	slices.SortFunc(ids, core.OpID.Compare)
	return slices.Compact(ids)
}
