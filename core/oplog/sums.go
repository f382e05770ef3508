package oplog

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/zeebo/blake3"

	"github.com/craft-cloud/craft-cloud/core"
)

const lanes = 1024

// sum is the LtHash16 of a set of ops, and their number.
type sum struct {
	count int64
	lanes [lanes]uint16
}

// Sums digest a set of ops, author by author, in whatever order they are added.
type Sums map[core.ReplicaID]*sum

// elementHashers are kept, since making one costs as much as using it.
var elementHashers = sync.Pool{New: func() any { return blake3.NewDeriveKey("craft-cloud op log LtHash16 v1") }}

// Add puts an op in.
func (s Sums) Add(author core.ReplicaID, op Hash) {
	var element [2 * lanes]byte
	hasher := elementHashers.Get().(*blake3.Hasher)
	hasher.Reset()
	_, _ = hasher.Write(op[:]) // neither can fail
	_, _ = hasher.Digest().Read(element[:])
	elementHashers.Put(hasher)
	to := s[author]
	if to == nil {
		to = &sum{}
		s[author] = to
	}
	to.count++
	for i := range to.lanes {
		to.lanes[i] += binary.LittleEndian.Uint16(element[2*i:])
	}
}

// ErrNotSubset means that what was to be subtracted cannot be among the ops.
var ErrNotSubset = errors.New("those ops are not all in the set")

// Minus returns the sums without a subset of their ops. It changes neither.
func (s Sums) Minus(subset Sums) (Sums, error) {
	rest := make(Sums, len(s))
	for author, whole := range s {
		rest[author] = new(*whole)
	}
	for author, part := range subset {
		from := rest[author]
		if from == nil || from.count < part.count {
			return nil, ErrNotSubset
		}
		from.count -= part.count
		for i := range from.lanes {
			from.lanes[i] -= part.lanes[i]
		}
		if *from == (sum{}) {
			delete(rest, author)
		} else if from.count == 0 {
			return nil, ErrNotSubset
		}
	}
	return rest, nil
}

// Checksum stands for one author's sum.
type Checksum struct {
	Count int64
	Hash  Hash
}

// Digest is the form in which sums are compared.
type Digest map[core.ReplicaID]Checksum

// Digest returns each author's checksum.
func (s Sums) Digest() Digest {
	digest := make(Digest, len(s))
	for author, sum := range s {
		digest[author] = Checksum{sum.count, HashOf(sum.bytes())}
	}
	return digest
}

func (s *sum) bytes() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, s.lanes[:]) // its size is fixed
	return data
}
