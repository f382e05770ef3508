package blobs

import (
	"context"
	"io"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// Part is a few neighbouring chunks of a file, which are read together.
type Part struct {
	store  *Store
	space  core.SpaceID
	chunks manifest.Manifest
	// The bytes that are wanted, counted from the first chunk's start.
	from, to int64
}

// Parts plans the reading of length bytes of a file, from offset on.
func (s *Store) Parts(ctx context.Context, space core.SpaceID, file core.BlobID, offset, length int64) (parts []Part, _ error) {
	d, err := s.Locate(ctx, space, core.BlobManifest, []core.BlobID{file})
	if err != nil {
		return nil, err
	}
	var chunks manifest.Manifest
	err = d.Each(ctx, func(blob core.Blob) (err error) {
		chunks, err = manifest.Decode(blob.Data)
		return err
	})
	if err != nil {
		return nil, err
	}
	for len(chunks) > 0 && int64(chunks[0].Size) <= offset {
		offset, chunks = offset-int64(chunks[0].Size), chunks[1:]
	}
	for end := offset + length; end > 0 && len(chunks) > 0; {
		var n int
		var size int64
		for n < min(len(chunks), api.MaxIDs) && size < end && size+int64(chunks[n].Size) <= halfBuffer {
			size, n = size+int64(chunks[n].Size), n+1
		}
		parts = append(parts, Part{store: s, space: space, chunks: chunks[:n], from: offset, to: min(size, end)})
		chunks, offset, end = chunks[n:], 0, end-size
	}
	return parts, nil
}

// Memory is about what [Part.Send] holds.
func (p Part) Memory() int64 { return 2 * p.chunks.Size() }

// Send writes the wanted bytes once all of the part's chunks are read and checked.
func (p Part) Send(ctx context.Context, w io.Writer) error {
	var ids []core.BlobID
	var size int64
	starts := map[core.BlobID][]int64{} // Chunks come in the order of their packs, and each only once.
	for _, chunk := range p.chunks {
		ids, starts[chunk.ID] = append(ids, chunk.ID), append(starts[chunk.ID], size)
		size += int64(chunk.Size)
	}
	d, err := p.store.Locate(ctx, p.space, core.BlobChunk, ids)
	if err != nil {
		return err
	}
	buf, giveBack := p.store.buffers.get(size)
	defer giveBack()
	err = d.Each(ctx, func(blob core.Blob) error {
		for _, start := range starts[blob.ID] {
			copy(buf[start:], blob.Data)
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = w.Write(buf[p.from:p.to])
	return err
}
