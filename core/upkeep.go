package core

import (
	"context"
	"time"
)

// Upkeep is what collecting, verifying and backing up need of a [MetaStore].
// No list given to a call, and no limit, is longer than [MaxRecords], except in MoveBlobs.
type Upkeep interface {
	// ListBlobs returns one page of a space's blobs, ordered by ID.
	ListBlobs(ctx context.Context, space SpaceID, query BlobQuery) ([]BlobRecord, error)
	// CondemnBlobs deletes those of the entries whose Touched is still what was listed,
	// and returns how many that was. It reads only Kind, ID, Touched and Pack. An entry in
	// another Pack than one that is given stays too: it may have gone and been uploaded anew.
	CondemnBlobs(ctx context.Context, space SpaceID, blobs []BlobRecord) (int, error)
	// SetDamaged sets the flag on those of the entries that are still in the same Pack.
	// It reads only Kind, ID and Pack.
	SetDamaged(ctx context.Context, space SpaceID, entries []BlobEntry, damaged bool) error
	// MoveBlobs is IndexPack for copies: an entry takes the place of the blob's present one
	// if that is in one of the packs from, and is otherwise passed over. What moves is no
	// longer Damaged. Nothing is touched, and Needs and At are ignored.
	MoveBlobs(ctx context.Context, from []PackID, to PackContents) error

	// ListPacks returns up to limit packs that follow after, of all spaces, ordered by ID.
	ListPacks(ctx context.Context, after PackID, limit int) ([]PackRecord, error)
	// RetirePacks retires those of the packs that are still in the given state, and returns
	// them. Of this and a racing IndexPack or MoveBlobs of a pending pack, only one takes effect.
	RetirePacks(ctx context.Context, packs []PackID, from PackState) ([]PackID, error)
	// ForgetPacks deletes the records of those of the packs that are retired.
	ForgetPacks(ctx context.Context, packs []PackID) error

	// Generation returns a number that is at first zero. It rises after commits and before packs
	// are deleted, which lets a blob store tell its database from an older copy.
	Generation(ctx context.Context) (int64, error)
	// RaiseGeneration makes it at least the given number.
	RaiseGeneration(ctx context.Context, to int64) error

	// SetLease takes, renews or ends a lease. It is ErrStale unless the lease of that name
	// expires at was, which is zero if there is none or it has expired by now.
	SetLease(ctx context.Context, lease Lease, was, now time.Time) error
	// Leases lists those that expire after now, by the bytes of Name. Others may be forgotten.
	Leases(ctx context.Context, now time.Time) ([]Lease, error)
}

// BlobQuery asks for one page of blobs.
type BlobQuery struct {
	Kind  BlobKind
	After BlobID
	Limit int
	// OnlyDamaged leaves out all others, at no cost for them.
	OnlyDamaged bool
}

// PackState is how far a pack has come. It only moves on.
type PackState string

// The states. They are stored.
const (
	PackPending PackState = "pending" // its bytes may be on their way
	PackIndexed PackState = "indexed"
	PackRetired PackState = "retired" // nothing refers to it, and its bytes may be gone
)

// Lease is a claim that all processes can see, until it expires.
type Lease struct {
	Name    string
	Expires time.Time
}
