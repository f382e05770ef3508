package oplog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

// opFormat starts an encoded op.
const opFormat = 1

// Hash is that of an encoded op.
type Hash [32]byte

// HashOf hashes an encoded op.
func HashOf(encoded []byte) Hash { return Hash(core.HashBlob(encoded)) }

// Encode returns the op's one stored form.
func (op *Op) Encode() []byte {
	w := newWriter(opFormat)
	w.opID(op.ID)
	w.number(int64(op.Kind))
	w.raw(op.Node[:])
	w.opIDs(op.Deps)
	w.opIDs(op.Places)
	w.opIDs(op.Contents)
	w.flag(op.Dir)
	for _, place := range op.places() {
		w.place(place)
	}
	if w.flag(op.Content != nil); op.Content != nil {
		w.content(op.Content)
	}
	return w.data
}

// Decode reads an op, and refuses one that could be valid in no space.
func Decode(data []byte) (op Op, err error) {
	if len(data) > MaxOpBytes {
		return op, invalid("it is over %d bytes", MaxOpBytes)
	}
	r := newReader(data, opFormat)
	op.ID, op.Kind = r.opID(), Kind(r.number())
	r.raw(op.Node[:])
	op.Deps, op.Places, op.Contents, op.Dir = r.opIDs(), r.opIDs(), r.opIDs(), r.flag()
	if op.setsPlace() {
		op.To = r.place()
	}
	if op.Kind == Move {
		op.Prior = r.place()
	}
	if r.flag() {
		op.Content = r.content()
	}
	if err := r.end(); err != nil {
		return Op{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := op.check(); err != nil {
		return Op{}, err
	}
	if !bytes.Equal(op.Encode(), data) {
		return Op{}, invalid("it is not in its shortest form")
	}
	return op, nil
}

// writer names a replica in full once, and after that by its number.
type writer struct {
	data     []byte
	replicas map[core.ReplicaID]int64
}

func newWriter(format byte) *writer { //nolint:unparam // each format is numbered on its own
	return &writer{data: append(make([]byte, 0, 256), format), replicas: map[core.ReplicaID]int64{{}: 0}}
}

func (w *writer) raw(data []byte) { w.data = append(w.data, data...) }
func (w *writer) number(n int64)  { w.data = binary.AppendUvarint(w.data, uint64(n)) }
func (w *writer) count(n int)     { w.number(int64(n)) }

func (w *writer) flag(set bool) {
	if set {
		w.number(1)
	} else {
		w.number(0)
	}
}

func (w *writer) text(s string) {
	w.count(len(s))
	w.data = append(w.data, s...)
}

func (w *writer) bytes(data []byte) {
	w.count(len(data))
	w.raw(data)
}

func (w *writer) replica(id core.ReplicaID) {
	number, known := w.replicas[id]
	if known {
		w.number(number)
		return
	}
	w.count(len(w.replicas))
	w.raw(id[:])
	w.replicas[id] = int64(len(w.replicas))
}

func (w *writer) opID(id core.OpID) {
	w.number(id.Counter)
	w.replica(id.Replica)
}

func (w *writer) opIDs(ids []core.OpID) {
	w.count(len(ids))
	for _, id := range ids {
		w.opID(id)
	}
}

func (w *writer) place(place core.Place) {
	w.raw(place.Parent[:])
	w.text(place.Name)
}

func (w *writer) content(c *Content) {
	w.raw(c.Version[:])
	w.raw(c.Manifest[:])
	w.number(c.Size)
	w.data = binary.BigEndian.AppendUint64(w.data, uint64(c.ModTime))
	w.flag(c.Exec)
	w.text(c.Author)
	w.number(c.Time)
	if w.flag(!c.Seed.IsZero()); c.Seed.IsZero() {
		return
	}
	w.raw(c.Seed[:])
	w.count(len(c.Weave))
	for _, run := range c.Weave {
		w.opID(run.Op)
		w.count(run.Start)
		w.count(run.Count)
		w.opID(run.Deleter)
	}
}

// reader gives zeros after its first failure, which end returns.
type reader struct {
	data     []byte
	replicas []core.ReplicaID
	err      error
}

var errCut = errors.New("it is cut short or damaged")

func newReader(data []byte, format byte) *reader { //nolint:unparam // each format is numbered on its own
	r := &reader{replicas: make([]core.ReplicaID, 1)}
	switch {
	case len(data) > 0 && data[0] > format:
		r.err = fmt.Errorf("format %d was %w", data[0], core.ErrNewerFormat)
	case len(data) == 0 || data[0] != format:
		r.err = errCut
	default:
		r.data = data[1:]
	}
	return r
}

func (r *reader) fail() { r.data, r.err = nil, cmp.Or(r.err, errCut) }

func (r *reader) end() error {
	if len(r.data) > 0 {
		r.fail()
	}
	return r.err
}

func (r *reader) raw(into []byte) {
	if len(r.data) < len(into) {
		r.fail()
	}
	r.data = r.data[copy(into, r.data):]
}

// maxNumber leaves room to add two numbers.
const maxNumber = 1 << 62

func (r *reader) number() int64 {
	n, length := binary.Uvarint(r.data)
	if length <= 0 || n >= maxNumber {
		r.fail()
		return 0
	}
	r.data = r.data[length:]
	return int64(n)
}

// count reads how many items follow, of at least the given size each. So no claim costs more memory than its bytes.
func (r *reader) count(least int) int { return r.atMost(max(len(r.data)-1, 0) / least) }

func (r *reader) flag() bool { return r.number() != 0 }

// few is count, for items that have a limit too.
func (r *reader) few(limit int, what string) int {
	n := r.atMost(len(r.data))
	if n > limit {
		r.data, r.err = nil, fmt.Errorf("it has %d %s, and the limit is %d", n, what, limit)
		return 0
	}
	return n
}

func (r *reader) atMost(limit int) int {
	n := r.number()
	if n > int64(limit) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *reader) bytes() (data []byte) {
	length := r.count(1)
	if length > len(r.data) {
		r.fail()
		return nil
	}
	data, r.data = r.data[:length:length], r.data[length:]
	return data
}

func (r *reader) text() string { return string(r.bytes()) }

func (r *reader) replica() (id core.ReplicaID) {
	switch number := r.number(); {
	case number < int64(len(r.replicas)):
		return r.replicas[number]
	case number > int64(len(r.replicas)):
		r.fail()
	}
	r.raw(id[:])
	r.replicas = append(r.replicas, id)
	return id
}

func (r *reader) opID() core.OpID { return core.OpID{Counter: r.number(), Replica: r.replica()} }

func (r *reader) opIDs() (ids []core.OpID) {
	for range r.count(2) {
		ids = append(ids, r.opID())
	}
	return ids
}

func (r *reader) place() (place core.Place) {
	r.raw(place.Parent[:])
	place.Name = r.text()
	return place
}

func (r *reader) content() *Content {
	c := &Content{}
	r.raw(c.Version[:])
	r.raw(c.Manifest[:])
	c.Size = r.number()
	var modTime [8]byte
	r.raw(modTime[:])
	c.ModTime, c.Exec, c.Author, c.Time = int64(binary.BigEndian.Uint64(modTime[:])), r.flag(), r.text(), r.number()
	if r.flag() {
		r.raw(c.Seed[:])
		for range r.count(6) {
			c.Weave = append(c.Weave, weave.Run{Op: r.opID(), Start: int(r.number()), Count: int(r.number()), Deleter: r.opID()})
		}
	}
	return c
}
