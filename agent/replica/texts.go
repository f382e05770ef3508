package replica

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/weave"
	"github.com/craft-cloud/craft-cloud/engine"
)

// textPatience is the longest that the store is held for the sake of texts that are not in the cache.
const textPatience = 2 * time.Second

var errNotCached = errors.New("the text is not in the cache")

// texts implements oplog.Texts.
type texts struct{ *store }

func (t texts) Read(file core.BlobID) ([]byte, error) {
	data, err := t.read(file)
	if err != nil && t.fetch != nil {
		var blobs []core.Blob
		if blobs, err = t.fetch(file); err == nil {
			t.put(fromServer, blobs...)
			data, err = t.read(file)
		}
	}
	if err != nil {
		t.unread = append(t.unread, file)
	}
	return data, err
}

func (t texts) read(file core.BlobID) (text []byte, _ error) {
	chunks, cached := t.manifest(file)
	if !cached || chunks.Size() > weave.MaxBytes {
		return nil, errNotCached
	}
	for _, chunk := range chunks {
		data, cached := t.get(chunk.ID)
		if !cached {
			return nil, errNotCached
		}
		text = append(text, data...)
	}
	return text, nil
}

func (t texts) Write(text []byte) (core.BlobID, error) {
	var chunks manifest.Manifest
	for len(text) > 0 {
		data := text[:chunker.Cut(text)]
		chunk := core.Blob{Kind: core.BlobChunk, ID: core.HashBlob(data), Data: data}
		t.put(mergedHere, chunk)
		chunks, text = append(chunks, manifest.Chunk{ID: chunk.ID, Size: uint32(len(data))}), text[len(data):]
	}
	data := chunks.Encode()
	id := core.HashBlob(data)
	t.put(mergedHere, core.Blob{Kind: core.BlobManifest, ID: id, Data: data})
	return id, t.err
}

// hurriedFetch gets texts for one transaction. Fetching them there keeps a file from showing half merged for a moment.
func (r *Replica) hurriedFetch(ctx context.Context) func(core.BlobID) ([]core.Blob, error) {
	var deadline time.Time
	return func(file core.BlobID) ([]core.Blob, error) {
		if deadline.IsZero() {
			deadline = time.Now().Add(textPatience)
		}
		if r.look().offline != nil || !time.Now().Before(deadline) {
			return nil, errNotCached
		}
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		return r.fetchText(ctx, file)
	}
}

func (r *Replica) fetchText(ctx context.Context, file core.BlobID) ([]core.Blob, error) {
	blobs, err := r.fetch(ctx, core.BlobManifest, []core.BlobID{file})
	if err != nil {
		return nil, err
	}
	chunks, err := manifest.Decode(blobs[0].Data)
	if err != nil || chunks.Size() > weave.MaxBytes {
		return nil, fmt.Errorf("%w: %s is not the manifest of a text", engine.ErrDamagedData, file)
	}
	data, err := r.fetch(ctx, core.BlobChunk, idsOf(chunks))
	return append(data, blobs...), err
}

func idsOf(chunks manifest.Manifest) (ids []core.BlobID) {
	seen := map[core.BlobID]bool{}
	for _, chunk := range chunks {
		if !seen[chunk.ID] {
			seen[chunk.ID], ids = true, append(ids, chunk.ID)
		}
	}
	return ids
}
