package replica

import (
	"bytes"
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/core/weave"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

// batchBytes is about the most content that is held in memory, or moved in one transaction.
const batchBytes = 8 << 20

// Missing implements [engine.Remote]. Without the server that is all of them, and so they go to the cache.
func (r *Replica) Missing(ctx context.Context, chunks []core.BlobID) ([]core.BlobID, error) {
	if r.look().offline != nil {
		return chunks, nil //nolint:nilerr // being offline is no failure here
	}
	missing, err := r.config.Server.Missing(ctx, chunks)
	if err != nil && leftToSession(err) {
		return chunks, ctx.Err()
	}
	return missing, err
}

// isOutage reports whether a failure says nothing against what was asked.
func isOutage(err error) bool {
	return slices.Contains([]api.Code{"", api.CodeUnavailable, api.CodeTimeout, api.CodeRateLimited}, api.CodeOf(err))
}

// leftToSession reports whether a failure to send is one that the session is about to tell of: an outage, or a lost right to write.
func leftToSession(err error) bool { return isOutage(err) || api.CodeOf(err) == api.CodeForbidden }

// Upload implements [engine.Remote]. What goes to the cache becomes durable with the
// commit that needs it. If it is lost before, that commit finds its manifest missing.
func (r *Replica) Upload(ctx context.Context, blobs []core.Blob) error {
	if refusal := r.barred(); refusal != nil {
		return refusal
	}
	if r.repairs(blobs) {
		return r.config.Server.Upload(ctx, blobs)
	}
	size := 0
	for _, blob := range blobs {
		if blob.Kind == core.BlobChunk {
			size += len(blob.Data)
		}
	}
	if size > oplog.InlineBytes && r.look().offline == nil {
		switch err := r.config.Server.Upload(ctx, blobs); {
		case err == nil:
			return r.keep(ctx, fromServer, slices.DeleteFunc(slices.Clone(blobs), func(blob core.Blob) bool { return !worthKeeping(blob) }))
		case !leftToSession(err):
			return err
		}
	}
	return r.keep(ctx, onlyHere, blobs)
}

// worthKeeping picks what a commit or a merge may need. All else is on this disk already, as a file.
func worthKeeping(blob core.Blob) bool {
	return blob.Kind == core.BlobManifest || len(blob.Data) <= weave.MaxBytes && bytes.IndexByte(blob.Data[:min(len(blob.Data), 8<<10)], 0) < 0
}

func (r *Replica) keep(ctx context.Context, from origin, blobs []core.Blob) error {
	if len(blobs) == 0 {
		return nil
	}
	return r.with(ctx, lazily, func(s *store) error {
		if s.put(from, blobs...); s.overfull() {
			r.untidy.raise()
		}
		return nil
	})
}

// Preview implements [engine.Remote]. A session carries none.
func (r *Replica) Preview(context.Context, api.Preview) error { return nil }

// Damaged implements [engine.Remote].
func (r *Replica) Damaged(ctx context.Context, kind core.BlobKind, after core.BlobID) (api.Damaged, error) {
	page, err := r.config.Server.Damaged(ctx, kind, after)
	r.mu.Lock()
	defer r.mu.Unlock()
	if kind == core.BlobChunk && after.IsZero() {
		clear(r.damaged) // a new repair begins
	}
	for _, blob := range page.Blobs {
		r.damaged[blob.ID] = true
	}
	return page, err
}

// repairs reports whether the server is waiting for one of the blobs, which no op would take there.
func (r *Replica) repairs(blobs []core.Blob) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.view.offline == nil && slices.ContainsFunc(blobs, func(blob core.Blob) bool { return r.damaged[blob.ID] })
}

// Download implements [engine.Remote].
func (r *Replica) Download(ctx context.Context, kind core.BlobKind, ids []core.BlobID, each func(core.Blob) error) error {
	lacking, err := r.downloadCached(ctx, kind, ids, each)
	if err != nil || len(lacking) == 0 {
		return err
	}
	if offline := r.look().offline; offline != nil {
		return r.away(offline)
	}
	var kept []core.Blob
	var refused error
	err = r.config.Server.Download(ctx, kind, lacking, func(blob core.Blob) error {
		if refused = each(blob); refused == nil && worthKeeping(blob) && core.HashBlob(blob.Data) == blob.ID {
			kept = append(kept, core.Blob{Kind: kind, ID: blob.ID, Data: bytes.Clone(blob.Data)})
		}
		return refused
	})
	if err == nil {
		return r.keep(ctx, fromServer, kept)
	}
	if refused == nil && isOutage(err) && ctx.Err() == nil && r.look().offline != nil {
		return r.away(err)
	}
	return err
}

func (r *Replica) downloadCached(ctx context.Context, kind core.BlobKind, ids []core.BlobID, each func(core.Blob) error) (lacking []core.BlobID, _ error) {
	for len(ids) > 0 {
		var found []core.Blob
		err := r.with(ctx, lazily, func(s *store) error {
			for size := 0; len(ids) > 0 && size < batchBytes; ids = ids[1:] {
				if data, cached := s.get(ids[0]); cached {
					found, size = append(found, core.Blob{Kind: kind, ID: ids[0], Data: data}), size+len(data)
				} else {
					lacking = append(lacking, ids[0])
				}
			}
			return nil
		})
		for i := 0; err == nil && i < len(found); i++ {
			err = each(found[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return lacking, nil
}

// fetch returns exactly the server's blobs with some IDs.
func (r *Replica) fetch(ctx context.Context, kind core.BlobKind, ids []core.BlobID) (blobs []core.Blob, err error) {
	err = transfer.Download(ctx, r.config.Server, kind, ids, func(blob core.Blob) error {
		blobs = append(blobs, core.Blob{Kind: kind, ID: blob.ID, Data: bytes.Clone(blob.Data)})
		return nil
	})
	return blobs, err
}
