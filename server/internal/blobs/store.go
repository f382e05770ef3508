// Package blobs keeps each space's chunks and manifests in packs.
//
// [Store] stands between requests and a core.BlobBackend. It checks every blob
// against its ID on the way in and, unless the receiver does, on the way out, so a
// backend need not be trusted.
// Spaces share nothing: knowing an ID gives no access, and tells nothing of others.
//
// What the client got wrong comes back as an *api.Error.
package blobs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// Index is the part of a core.MetaStore that a [Store] uses.
type Index interface {
	core.BlobIndex
	core.Upkeep
}

// Store is safe for concurrent use.
type Store struct {
	index   Index
	backend core.BlobBackend
	mark    Mark
	buffers buffers
	packIDs *packIDs
	limit   *limit // nil if a space may store any amount
	checks  spaceTurns
}

// New returns a store that keeps bytes in backend, which has mark, and their places in index.
func New(index Index, backend core.BlobBackend, mark Mark) *Store {
	return &Store{index: index, backend: backend, mark: mark, packIDs: newPackIDs()}
}

// Check fails unless the index and the backend answer, and still belong together.
func (s *Store) Check(ctx context.Context) error {
	if err := s.mark.CheckIndex(ctx, s.index); err != nil {
		return err
	}
	return s.mark.CheckBackend(ctx, s.backend)
}

// Kinds lists every kind of blob.
var Kinds = []core.BlobKind{core.BlobChunk, core.BlobManifest}

// MaxSize returns the length of the largest blob of a kind, or 0 if there is no such kind.
func MaxSize(kind core.BlobKind) int64 {
	switch kind {
	case core.BlobChunk:
		return chunker.MaxSize
	case core.BlobManifest:
		return manifest.MaxEncodedSize
	default:
		return 0
	}
}

// MissingChunks returns those of ids that a space lacks or has damaged, each once and in order.
// It touches the others, because the caller will now not send them.
func (s *Store) MissingChunks(ctx context.Context, space core.SpaceID, ids []core.BlobID) ([]core.BlobID, error) {
	found, err := s.touch(ctx, space, core.BlobChunk, ids)
	if err != nil {
		return nil, err
	}
	return absent(ids, undamaged(found)), nil
}

// LackingChunks is [Store.MissingChunks] for a caller that will send nothing. It touches none.
func (s *Store) LackingChunks(ctx context.Context, space core.SpaceID, ids []core.BlobID) ([]core.BlobID, error) {
	found, err := s.find(ctx, space, core.BlobChunk, ids)
	if err != nil {
		return nil, err
	}
	return absent(ids, undamaged(found)), nil
}

func undamaged(entries []core.BlobEntry) []core.BlobEntry {
	return slices.DeleteFunc(entries, func(entry core.BlobEntry) bool { return entry.Damaged })
}

func (s *Store) touch(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := s.index.TouchBlobs(ctx, space, kind, ids, time.Now())
	if err != nil {
		return nil, fmt.Errorf("look up %ss: %w", kind, err)
	}
	return found, nil
}

func (s *Store) find(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := s.index.FindBlobs(ctx, space, kind, ids)
	if err != nil {
		return nil, fmt.Errorf("look up %ss: %w", kind, err)
	}
	return found, nil
}

// absent returns the distinct ids that have no entry in found. It is never nil.
func absent(ids []core.BlobID, found []core.BlobEntry) []core.BlobID {
	seen := make(map[core.BlobID]bool, len(ids))
	for _, entry := range found {
		seen[entry.ID] = true
	}
	missing := []core.BlobID{}
	for _, id := range ids {
		if !seen[id] {
			seen[id] = true
			missing = append(missing, id)
		}
	}
	return missing
}
