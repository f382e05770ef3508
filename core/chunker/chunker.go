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
	for i, b := range data {
		if h = h<<1 + gear[b]; h < limit {
			return i + 1, h
		}
	}
	return len(data), h
}
