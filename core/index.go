package core

import (
	"context"
	"time"
)

// BlobEntry says where a space keeps one blob.
type BlobEntry struct {
	Kind   BlobKind
	ID     BlobID
	Pack   PackID
	Offset int64
	Length int64 // of the stored form
	// Size is the number of file bytes it stands for: a chunk's own length, or
	// the size of the file that a manifest describes.
	Size int64
	// Damaged means that the bytes were not found intact there. Only
	// [Upkeep.SetDamaged] and an import set it.
	Damaged bool
}

// Pack is one stored object that holds blobs of one space.
type Pack struct {
	ID      PackID
	Space   SpaceID
	Size    int64
	Created time.Time
}

// PackContents is what a pack adds to the index.
type PackContents struct {
	Pack  PackID
	Store StoreID // where it was put
	// Entries' own Pack is ignored, and of several for one blob any one is kept.
	Entries []BlobEntry
	// Needs are the chunks that its manifests list and that it does not hold.
	Needs []BlobID
	At    time.Time
}

// BlobIndex maps each space's blobs to packs. Spaces share nothing in it.
//
// Every blob has a time at which it was last touched, which never moves back. To
// touch a blob moves that time up to the given one. To claim it does so too, but
// always by a microsecond at least: whatever the clocks say, [Upkeep.CondemnBlobs]
// then spares it.
type BlobIndex interface {
	// BlobStore returns the blob store that holds the packs, which at first is none.
	BlobStore(ctx context.Context) (StoreID, error)
	// SwitchBlobStore records that another does. It is ErrStale unless the present one
	// is from and exactly that many packs are indexed, in all spaces together.
	// Of this and a racing IndexPack or MoveBlobs for from, at most one succeeds.
	SwitchBlobStore(ctx context.Context, from, to StoreID, packs int) error

	// BeginPack records a pack as pending, before its bytes are put.
	// A missing space is ErrNotFound, and an ID that is on record is ErrExists.
	BeginPack(ctx context.Context, pack Pack) error
	// IndexPack makes a pending pack's entries findable, and claims what it needs.
	// A blob that the space already has is claimed, and keeps its place unless that is Damaged.
	// It is ErrStale, and changes nothing, if the pack is not pending, was put in
	// another store than the present one, or needs a chunk that the space lacks.
	IndexPack(ctx context.Context, contents PackContents) error
	// FindBlobs returns the entries of those ids that the space has, each once, in any order.
	FindBlobs(ctx context.Context, space SpaceID, kind BlobKind, ids []BlobID) ([]BlobEntry, error)
	// TouchBlobs is FindBlobs for a caller that will rely on what it finds.
	// Blobs that were already touched at or after the given time need no write.
	TouchBlobs(ctx context.Context, space SpaceID, kind BlobKind, ids []BlobID, at time.Time) ([]BlobEntry, error)
	// StoredBytes adds up the sizes of a space's packs that are not retired.
	StoredBytes(ctx context.Context, space SpaceID) (int64, error)
}
