package blobs

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// LimitChecks bounds how many uploads to one space have their manifests checked at once. Call it before any other use.
func (s *Store) LimitChecks(most int64) { s.checks.most = most }

// checkManifests gives each manifest's entry the size of its file, and refuses the
// upload unless every chunk that they list is in it or in the space. A damaged one counts.
// Only indexing the pack keeps those chunks from being collected.
func (u *upload) checkManifests(ctx context.Context) error {
	if !slices.ContainsFunc(u.pack.entries, func(entry core.BlobEntry) bool { return entry.Kind == core.BlobManifest }) {
		return nil
	}
	leave, err := u.store.checks.enter(ctx, u.space)
	if err != nil {
		return err
	}
	defer leave()
	refs := references{upload: u, absent: map[core.BlobID]bool{}}
	for i, entry := range u.pack.entries {
		if entry.Kind != core.BlobManifest {
			continue
		}
		chunks, err := manifest.Decode(u.pack.blob(entry))
		if err != nil {
			return api.Errorf(api.CodeInvalid, "manifest %s: %v", entry.ID, err)
		}
		u.pack.entries[i].Size = chunks.Size()
		for _, chunk := range chunks {
			if err := refs.add(ctx, chunk); err != nil {
				return err
			}
		}
	}
	if err := refs.lookUp(ctx); err != nil {
		return err
	}
	return refs.refusal()
}

// needs returns the chunks that the pack's manifests list and that it does not hold.
func (p *packer) needs() ([]core.BlobID, error) {
	seen := map[core.BlobID]bool{}
	for _, entry := range p.entries {
		if entry.Kind == core.BlobChunk {
			seen[entry.ID] = true
		}
	}
	var needs []core.BlobID
	for _, entry := range p.entries {
		if entry.Kind != core.BlobManifest {
			continue
		}
		chunks, err := manifest.Decode(p.blob(entry))
		if err != nil {
			return nil, err
		}
		for _, chunk := range chunks {
			if !seen[chunk.ID] {
				seen[chunk.ID] = true
				needs = append(needs, chunk.ID)
			}
		}
	}
	return needs, nil
}

// checkNeeds refuses an upload whose chunks were collected while it was on its way.
func (u *upload) checkNeeds(ctx context.Context, needs []core.BlobID) error {
	var missing []core.BlobID
	for ids := range slices.Chunk(needs, api.MaxIDs) {
		found, err := u.store.find(ctx, u.space, core.BlobChunk, ids)
		if err != nil {
			return err
		}
		if missing = append(missing, absent(ids, found)...); len(missing) >= api.MaxIDs {
			return refuseMissing(missing[:api.MaxIDs])
		}
	}
	return refuseMissing(missing)
}

// references checks chunks against the index a bounded number at a time, since one
// manifest may list a million.
type references struct {
	upload  *upload
	pending []manifest.Chunk
	missing []core.BlobID
	absent  map[core.BlobID]bool // what missing holds
}

func (r *references) add(ctx context.Context, chunk manifest.Chunk) error {
	if size, sent := r.upload.sizes[blobName{core.BlobChunk, chunk.ID}]; sent {
		return checkSize(chunk, size)
	}
	if r.pending = append(r.pending, chunk); len(r.pending) < api.MaxIDs {
		return nil
	}
	return r.lookUp(ctx)
}

func (r *references) lookUp(ctx context.Context) error {
	ids := make([]core.BlobID, len(r.pending))
	for i, chunk := range r.pending {
		ids[i] = chunk.ID
	}
	found, err := r.upload.store.find(ctx, r.upload.space, core.BlobChunk, ids)
	if err != nil {
		return err
	}
	sizes := make(map[core.BlobID]int64, len(found))
	for _, entry := range found {
		sizes[entry.ID] = entry.Size
	}
	for _, chunk := range r.pending {
		if size, stored := sizes[chunk.ID]; stored {
			if err := checkSize(chunk, size); err != nil {
				return err
			}
		} else if !r.absent[chunk.ID] {
			r.absent[chunk.ID] = true
			if r.missing = append(r.missing, chunk.ID); len(r.missing) == api.MaxIDs {
				return r.refusal()
			}
		}
	}
	r.pending = r.pending[:0]
	return nil
}

func (r *references) refusal() error { return refuseMissing(r.missing) }

func refuseMissing(missing []core.BlobID) error {
	if len(missing) == 0 {
		return nil
	}
	return &api.Error{
		Code:    api.CodeMissingChunks,
		Message: "a manifest lists chunks that this space lacks, so nothing was stored; send them before it or with it",
		Missing: missing,
	}
}

func checkSize(chunk manifest.Chunk, actual int64) error {
	if int64(chunk.Size) != actual {
		return api.Errorf(api.CodeInvalid, "a manifest gives chunk %s a size of %d bytes, but it has %d", chunk.ID, chunk.Size, actual)
	}
	return nil
}
