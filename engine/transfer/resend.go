package transfer

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/pages"
)

// Copies is a chunk, and where this disk may have it.
type Copies struct {
	manifest.Chunk
	Spots []Spot
}

// Resend uploads each chunk that one of its spots still holds, and returns how many those were.
func (l *Lane) Resend(ctx context.Context, chunks []Copies) (sent int, err error) {
	buf := pages.Get()
	defer pages.Put(buf)
	for len(chunks) > 0 {
		var blobs []core.Blob
		for free := buf[:batchBytes]; len(chunks) > 0 && len(free) >= chunker.MaxSize && len(blobs) < batchBlobs; chunks = chunks[1:] {
			if err := ctx.Err(); err != nil {
				return sent, err
			}
			chunk := chunks[0]
			data := free[:min(chunk.Size, chunker.MaxSize)]
			if slices.ContainsFunc(chunk.Spots, func(spot Spot) bool { return readSpot(l.disk, spot, chunk.ID, data) }) {
				blobs, free = append(blobs, core.Blob{Kind: core.BlobChunk, ID: chunk.ID, Data: data}), free[len(data):]
			}
		}
		if len(blobs) == 0 {
			break
		}
		if err := l.store.Upload(ctx, blobs); err != nil {
			return sent, err
		}
		sent += len(blobs)
	}
	return sent, nil
}
