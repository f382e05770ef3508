package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/weave"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// texts is an oplog.Texts over a space's blobs, for one piece of work. It stores
// what is written only when told to.
type texts struct {
	ctx    context.Context
	store  *blobs.Store
	space  core.SpaceID
	inline map[blobName][]byte // already stored, and still at hand
	merged map[core.BlobID][]byte
	order  []core.BlobID // of merged
	// outage is the first failure that another try might not have. A text that is gone or
	// damaged is none: its file shows the latest save, and the space goes on.
	outage error
}

type blobName struct {
	kind core.BlobKind
	id   core.BlobID
}

func newTexts(ctx context.Context, store *blobs.Store, space core.SpaceID, inline ...core.Blob) *texts {
	t := &texts{ctx: ctx, store: store, space: space, inline: map[blobName][]byte{}, merged: map[core.BlobID][]byte{}}
	for _, blob := range inline {
		t.inline[blobName{blob.Kind, blob.ID}] = blob.Data
	}
	return t
}

// Read returns at most one byte more than a text may have.
func (t *texts) Read(file core.BlobID) ([]byte, error) {
	if data, held := t.held(file); held {
		return data, nil
	}
	if t.outage != nil {
		return nil, t.outage
	}
	data, err := readFile(t.ctx, t.store, t.space, file, weave.MaxBytes+1)
	if !isLost(err) {
		t.outage = cmp.Or(t.outage, err)
	}
	return data, err
}

func (t *texts) held(file core.BlobID) (data []byte, held bool) {
	if data, held = t.merged[file]; held {
		return data, true
	}
	encoded, held := t.inline[blobName{core.BlobManifest, file}]
	if !held {
		return nil, false
	}
	chunks, err := manifest.Decode(encoded)
	if err != nil || chunks.Size() > weave.MaxBytes {
		return nil, false
	}
	for _, chunk := range chunks {
		part, held := t.inline[blobName{core.BlobChunk, chunk.ID}]
		if !held {
			return nil, false
		}
		data = append(data, part...)
	}
	return data, true
}

func (t *texts) Write(data []byte) (core.BlobID, error) {
	id := blobs.NameFile(data)
	t.merged[id], t.order = data, append(t.order, id)
	return id, nil
}

// flush stores the merged texts.
func (t *texts) flush() error {
	var batch [][]byte
	size := 0
	for i, id := range t.order {
		batch, size = append(batch, t.merged[id]), size+len(t.merged[id])
		if i+1 < len(t.order) && size < api.MaxWriteBytes && len(batch) < api.MaxCommitOps {
			continue
		}
		if _, err := t.store.PutSmallFiles(t.ctx, t.space, batch); err != nil {
			return err
		}
		batch, size = nil, 0
	}
	return nil
}

func readFile(ctx context.Context, store *blobs.Store, space core.SpaceID, file core.BlobID, limit int64) ([]byte, error) {
	parts, err := store.Parts(ctx, space, file, 0, limit)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	for _, part := range parts {
		if err := part.Send(ctx, &data); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}

// isLost reports whether a read failed because the space does not have the bytes intact.
func isLost(err error) bool {
	_, damaged := errors.AsType[*blobs.DamageError](err)
	return damaged || api.CodeOf(err) == api.CodeNotFound
}
