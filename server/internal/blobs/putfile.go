package blobs

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// cutWindow is how much of a file is cut at a time, and so the most that one of its packs holds.
const cutWindow = 2 * chunker.MaxSize

// PutFileMemory is about what [Store.PutFile] holds for a body of up to size bytes.
func PutFileMemory(size int64) int64 { return 2 * min(size, cutWindow) }

// PutFile cuts a file of up to size bytes as an agent would, and stores the chunks that the
// space lacks and then the manifest. What a failure leaves behind is collected in time.
func (s *Store) PutFile(ctx context.Context, space core.SpaceID, body io.Reader, size int64) (api.StoredFile, error) {
	length := min(size+1, cutWindow) // With a byte to spare, the first read sees a small file's end.
	window, giveBack := s.buffers.get(length)
	defer giveBack()
	window = window[:length]

	var saving errgroup.Group // one pack, while the next is read
	var file cutter
	for held := 0; ; {
		n, err := io.ReadFull(body, window[held:])
		last := isEnd(err)
		if err != nil && !last {
			return api.StoredFile{}, cmp.Or(saving.Wait(), err)
		}
		blobs, rest := file.cut(window[:held+n], last)
		if err := saving.Wait(); err != nil {
			return api.StoredFile{}, err
		}
		save := s.gather(space, blobs)
		if last {
			return api.StoredFile{Blob: file.id, Size: file.chunks.Size()}, save(ctx)
		}
		saving.Go(func() error { return save(ctx) })
		held = copy(window, rest)
	}
}

// PutSmallFiles is [Store.PutFile] for files that are in memory. They share one pack.
func (s *Store) PutSmallFiles(ctx context.Context, space core.SpaceID, files [][]byte) (manifests []core.BlobID, err error) {
	var all []core.Blob
	for _, data := range files {
		var file cutter
		blobs, _ := file.cut(data, true)
		all, manifests = append(all, blobs...), append(manifests, file.id)
	}
	return manifests, s.gather(space, all)(ctx)
}

// NameFile returns the manifest that [Store.PutSmallFiles] would give a file.
func NameFile(data []byte) core.BlobID {
	var file cutter
	file.cut(data, true)
	return file.id
}

// gather copies blobs into a pack, which holds its memory until save has been called.
func (s *Store) gather(space core.SpaceID, blobs []core.Blob) (save func(context.Context) error) {
	var size int64
	for _, blob := range blobs {
		size += recordOverhead + int64(len(blob.Data))
	}
	u, giveBack := s.newUpload(space, size)
	for _, blob := range blobs {
		u.keep(blobName{blob.Kind, blob.ID}, int64(copy(u.pack.room(), blob.Data)))
	}
	return func(ctx context.Context) error {
		defer giveBack()
		return u.finish(ctx)
	}
}

// cutter turns one file into blobs.
type cutter struct {
	chunks manifest.Manifest
	id     core.BlobID // of the manifest, once the file has ended
}

// cut returns the chunks that the file's next bytes settle, and the rest of those bytes.
// After the last chunk comes the manifest.
func (c *cutter) cut(data []byte, last bool) (blobs []core.Blob, rest []byte) {
	for len(data) > 0 {
		n := chunker.Cut(data)
		if n == len(data) && n < chunker.MaxSize && !last {
			break
		}
		chunk := core.Blob{Kind: core.BlobChunk, ID: core.HashBlob(data[:n]), Data: data[:n]}
		c.chunks = append(c.chunks, manifest.Chunk{ID: chunk.ID, Size: uint32(n)})
		blobs, data = append(blobs, chunk), data[n:]
	}
	if last {
		encoded := c.chunks.Encode()
		c.id = core.HashBlob(encoded)
		blobs = append(blobs, core.Blob{Kind: core.BlobManifest, ID: c.id, Data: encoded})
	}
	return blobs, data
}
