package transfer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// Manifests downloads and decodes manifests.
func (l *Lane) Manifests(ctx context.Context, ids []core.BlobID) (map[core.BlobID]manifest.Manifest, error) {
	found := make(map[core.BlobID]manifest.Manifest, len(ids))
	err := Download(ctx, l.store, core.BlobManifest, ids, func(blob core.Blob) (err error) {
		if found[blob.ID], err = manifest.Decode(blob.Data); err != nil {
			return fmt.Errorf("%w: manifest %s: %w", ErrDamaged, blob.ID, err)
		}
		return nil
	})
	return found, err
}

// Partial returns those of the manifests of which the server lacks a chunk.
func (l *Lane) Partial(ctx context.Context, ids []core.BlobID) (map[core.BlobID]bool, error) {
	manifests, err := l.Manifests(ctx, ids)
	if err != nil {
		return nil, err
	}
	var chunks []core.BlobID
	for _, id := range ids {
		for _, chunk := range manifests[id] {
			chunks = append(chunks, chunk.ID)
		}
	}
	missing, err := l.store.Missing(ctx, chunks)
	lacks, partial := map[core.BlobID]bool{}, map[core.BlobID]bool{}
	for _, id := range missing {
		lacks[id] = true
	}
	for id, m := range manifests {
		if slices.ContainsFunc(m, func(chunk manifest.Chunk) bool { return lacks[chunk.ID] }) {
			partial[id] = true
		}
	}
	return partial, err
}

// Download hands over exactly the blobs asked for, each checked against its ID.
func Download(ctx context.Context, store Store, kind core.BlobKind, ids []core.BlobID, each func(core.Blob) error) error {
	due := make(map[core.BlobID]bool, len(ids))
	ids = slices.DeleteFunc(slices.Clone(ids), func(id core.BlobID) bool {
		repeated := due[id]
		due[id] = true
		return repeated
	})
	if len(ids) == 0 {
		return nil
	}
	err := store.Download(ctx, kind, ids, func(blob core.Blob) error {
		if !due[blob.ID] || core.HashBlob(blob.Data) != blob.ID {
			return fmt.Errorf("%w: %s %s is not what was asked for", ErrDamaged, kind, blob.ID)
		}
		delete(due, blob.ID)
		return each(blob)
	})
	if err == nil && len(due) > 0 {
		return fmt.Errorf("the server's answer ended %d blobs early, before %s", len(due), slices.Collect(maps.Keys(due))[0])
	}
	return err
}

// Spot is where a file on this disk held a chunk when it was last read.
type Spot struct {
	Path   core.Path
	Offset int64
}

// Assemble builds each target in its draft, and flushes it. A chunk comes from
// the draft itself if an earlier try left it there, else from its spot, else from
// the server. Every chunk is hashed on its way, wherever it comes from.
func (l *Lane) Assemble(ctx context.Context, targets []Target, spots map[core.BlobID]Spot) ([]Assembled, error) {
	drafts := make([]*draft, len(targets))
	var all needs
	var err error
	for i, target := range targets {
		drafts[i] = draftFor(l.disk, target)
		err = cmp.Or(err, all.add(drafts[i], 0, target.Manifest))
	}
	if err == nil {
		err = l.fillAll(ctx, all.inOrder, spots)
	}

	results := make([]Assembled, len(targets))
	var whole []core.Path
	for i, d := range drafts {
		if results[i] = d.result(); results[i].Err == nil {
			whole = append(whole, d.Draft)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := l.disk.Flush(whole); err != nil {
		for i := range results {
			results[i].Err = err
		}
	}
	return results, nil
}
