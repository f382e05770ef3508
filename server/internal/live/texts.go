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

// texts is an oplog.Texts over a space's blobs, for one piece of work. It only names what is
// written, as that was stored by the commit which first showed it.
type texts struct {
	ctx    context.Context
	store  *blobs.Store
	space  core.SpaceID
	inline map[blobName][]byte // already stored, and still at hand
	// outage is the first failure that another try might not have. A text that is gone or
	// damaged is none: its file shows the latest save, and the space goes on.
	outage error
}

type blobName struct {
	kind core.BlobKind
	id   core.BlobID
}

func newTexts(ctx context.Context, store *blobs.Store, space core.SpaceID, inline ...core.Blob) *texts {
	t := &texts{ctx: ctx, store: store, space: space, inline: map[blobName][]byte{}}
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

func (t *texts) Write(data []byte) (core.BlobID, error) { return blobs.NameFile(data), nil }

// merger is texts for ops that are being admitted. It stores what they merge to, in few packs.
type merger struct {
	*texts
	unstored [][]byte
	bytes    int
}

func (m *merger) Write(data []byte) (core.BlobID, error) {
	m.unstored, m.bytes = append(m.unstored, data), m.bytes+len(data)
	if m.bytes >= api.MaxWriteBytes || len(m.unstored) == api.MaxCommitOps {
		m.outage = cmp.Or(m.outage, m.flush())
	}
	return m.texts.Write(data)
}

func (m *merger) flush() (err error) {
	if len(m.unstored) > 0 {
		_, err = m.store.PutSmallFiles(m.ctx, m.space, m.unstored)
	}
	m.unstored, m.bytes = nil, 0
	return err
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
