// Package chunker cuts a file where its content says, so that an edit changes
// only the chunks around it and the rest need not be sent or stored again.
//
// The cuts are those of fastcdc-v1, and never change: other cuts need another name.
//
//   - The gear table is the first 2,048 bytes that BLAKE3 derives from the context
//     "craft-cloud 2026-10-11 fastcdc-v1 gear table" and no key material, read as
//     256 little-endian words.
//   - Each chunk starts at offset [MinSize] with h = 0, and for each byte takes
//     h = h<<1 + gear[byte], in 64 bits.
//   - It ends after the first byte at which the top 21 bits of h are zero, or the
//     top 19 from offset [AvgSize] on. Otherwise it ends at [MaxSize], or with the file.
package chunker

import (
	"encoding/binary"

	"github.com/zeebo/blake3"
)

// Name identifies the algorithm and its parameters in the protocol.
const Name = "fastcdc-v1"

// The sizes of a chunk. Only a file's last chunk can be below MinSize.
const (
	MinSize = 256 << 10
	AvgSize = 1 << 20
	MaxSize = 4 << 20
)

// A hash's top n bits are zero when it is below 1<<(64-n).
const (
	strictLimit = 1 << (64 - 21)
	looseLimit  = 1 << (64 - 19)
)

var gear = deriveGear()

func deriveGear() (table [256]uint64) {
	var derived [8 * len(table)]byte
	blake3.DeriveKey("craft-cloud 2026-10-11 fastcdc-v1 gear table", nil, derived[:])
	for i := range table {
		table[i] = binary.LittleEndian.Uint64(derived[8*i:])
	}
	return table
}

// Cut returns the length of the first chunk of data, or len(data) if no boundary
// lies within it. So a result below len(data), or of [MaxSize], holds whatever
// follows; any other holds only if the file ends there.
func Cut(data []byte) int {
	if len(data) <= MinSize {
		return len(data)
	}
	middle, end := min(len(data), AvgSize), min(len(data), MaxSize)
	n, h := roll(0, data[MinSize:middle], strictLimit)
	if h < strictLimit {
		return MinSize + n
	}
	n, _ = roll(h, data[middle:end], looseLimit)
	return middle + n
}

// roll feeds data to the hash until a byte takes it below limit. It returns how
// many bytes it used, and the hash after them.
func roll(h uint64, data []byte, limit uint64) (int, uint64) {
	// Pass over blocks that hold no boundary, then find its exact place.
	i := 0
	for table := &gear; i < len(data)-7; i += 8 {
		block := data[i : i+8]
		h1, h2 := rollTwo(h, table[block[0]], table[block[1]])
		if h1 < limit || h2 < limit {
			break
		}
		h3, h4 := rollTwo(h2, table[block[2]], table[block[3]])
		if h3 < limit || h4 < limit {
			break
		}
		h5, h6 := rollTwo(h4, table[block[4]], table[block[5]])
		if h5 < limit || h6 < limit {
			break
		}
		h7, h8 := rollTwo(h6, table[block[6]], table[block[7]])
		if h7 < limit || h8 < limit {
			break
		}
		h = h8
	}
	for ; i < len(data); i++ {
		if h = h<<1 + gear[data[i]]; h < limit {
			return i + 1, h
		}
	}
	return len(data), h
}

// rollTwo returns the hash after each of two bytes, given their gear words. The
// second does not wait for the first, which halves the chain of dependent
// instructions that sets the loop's pace.
func rollTwo(h, a, b uint64) (first, second uint64) {
	return h<<1 + a, h<<2 + (a<<1 + b)
}
