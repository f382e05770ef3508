package api

import (
	"encoding/binary"

	"github.com/craft-cloud/craft-cloud/core"
)

// BatchContentType marks a body that is a run of frames: each a [FrameHeader]
// followed by the blob's bytes.
const BatchContentType = "application/vnd.craft-cloud.batch"

// FrameHeaderSize is the length of an encoded [FrameHeader].
const FrameHeaderSize = 1 + 32 + 4

// FrameHeader comes before each blob in a batch.
type FrameHeader struct {
	Kind   core.BlobKind
	ID     core.BlobID
	Length uint32
}

// Append encodes the header: the kind, the ID, and the length, big-endian.
func (h FrameHeader) Append(to []byte) []byte {
	to = append(to, byte(h.Kind))
	to = append(to, h.ID[:]...)
	return binary.BigEndian.AppendUint32(to, h.Length)
}

// ParseFrameHeader decodes a header. The caller checks its kind and length.
func ParseFrameHeader(b [FrameHeaderSize]byte) FrameHeader {
	return FrameHeader{Kind: core.BlobKind(b[0]), ID: core.BlobID(b[1:33]), Length: binary.BigEndian.Uint32(b[33:])}
}
