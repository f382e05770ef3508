// Package manifest encodes a file's content as the list of its chunks.
//
// A manifest is named by the [core.HashBlob] of its encoding, and has only one
// encoding, so equal files get equal IDs and an ID vouches for every byte of a
// file, in order.
//
// # Format
//
// A header of five bytes:
//
//	3 bytes   "CCM"
//	1 byte    the version of the format: 1
//	1 byte    the chunker that made the cuts: 1 is fastcdc-v1
//
// Then, to the end of the data, each chunk in the file's order:
//
//	4 bytes   its size, big-endian, from 1 to chunker.MaxSize
//	32 bytes  its ID
//
// An empty file is the header alone. A higher version or chunker is refused with
// [core.ErrNewerFormat].
package manifest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/chunker"
)

// The limits of one manifest.
const (
	MaxFileSize    = 256 << 30
	MaxChunks      = 1 << 20
	MaxEncodedSize = headerSize + MaxChunks*entrySize
)

const (
	magic         = "CCM"
	formatVersion = 1
	fastCDCv1     = 1

	headerSize = 3 + 1 + 1
	entrySize  = 4 + 32
)

// Chunk is one run of a file's bytes.
type Chunk struct {
	ID   core.BlobID `json:"id"`
	Size uint32      `json:"size"`
}

// Manifest is a file's chunks, in order.
type Manifest []Chunk

// Size returns the length of the file.
func (m Manifest) Size() int64 {
	var size int64
	for _, chunk := range m {
		size += int64(chunk.Size)
	}
	return size
}

// Encode returns the bytes that are stored, sent and hashed. It checks no limit.
func (m Manifest) Encode() []byte {
	data := make([]byte, 0, headerSize+len(m)*entrySize)
	data = append(data, magic...)
	data = append(data, formatVersion, fastCDCv1)
	for _, chunk := range m {
		data = binary.BigEndian.AppendUint32(data, chunk.Size)
		data = append(data, chunk.ID[:]...)
	}
	return data
}

// Decode accepts exactly what Encode writes for a manifest within the limits.
// The result does not share memory with data.
func Decode(data []byte) (Manifest, error) {
	if err := checkHeader(data); err != nil {
		return nil, err
	}
	entries := data[headerSize:]
	count, stray := len(entries)/entrySize, len(entries)%entrySize
	if stray != 0 {
		return nil, fmt.Errorf("the manifest ends %d bytes into a chunk's entry of %d", stray, entrySize)
	}
	if count > MaxChunks {
		return nil, fmt.Errorf("the manifest lists %d chunks, and the limit is %d", count, MaxChunks)
	}
	m := make(Manifest, count)
	for i := range m {
		entry := entries[i*entrySize:][:entrySize]
		size := binary.BigEndian.Uint32(entry)
		if size == 0 || size > chunker.MaxSize {
			return nil, fmt.Errorf("the manifest gives chunk %d a size of %d bytes, outside 1 to %d", i, size, chunker.MaxSize)
		}
		m[i] = Chunk{ID: core.BlobID(entry[4:]), Size: size}
	}
	if size := m.Size(); size > MaxFileSize {
		return nil, fmt.Errorf("the manifest describes a file of %d bytes, and the limit is %d GiB", size, MaxFileSize>>30)
	}
	return m, nil
}

func checkHeader(data []byte) error {
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(magic)) {
		return errors.New("not a manifest: its header is missing")
	}
	switch version, cuts := data[len(magic)], data[len(magic)+1]; {
	case version > formatVersion:
		return fmt.Errorf("manifest format %d: %w", version, core.ErrNewerFormat)
	case version == 0 || cuts == 0:
		return errors.New("not a manifest: its header names no format or no chunker")
	case cuts > fastCDCv1:
		return fmt.Errorf("manifest of chunker %d: %w", cuts, core.ErrNewerFormat)
	}
	return nil
}
