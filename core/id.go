package core

import (
	"bytes"
	"encoding/hex"
	"fmt"

	"github.com/google/uuid"
	"github.com/zeebo/blake3"
)

// The kinds of ID. Each is a type of its own, so one cannot be passed for another.
type (
	// NodeID names a file or folder for life, wherever it moves. Clients make it.
	NodeID = ID[nodeTag]
	// VersionID names one version of a file. Clients make it.
	VersionID = ID[versionTag]
	// CommitID names a commit. Clients make it, so that sending one twice is safe.
	CommitID = ID[commitTag]
	// SpaceID names a tree and its history.
	SpaceID = ID[spaceTag]
	// Epoch changes whenever a space's history may have gone backwards.
	Epoch = ID[epochTag]
	// UserID names an account.
	UserID = ID[userTag]
	// DeviceID names one sign-in of an account.
	DeviceID = ID[deviceTag]
	// PackID names one stored object of blobs. It is never used twice.
	PackID = ID[packTag]
	// StoreID names a blob store, so that a database can tell its own from any other.
	StoreID = ID[storeTag]
	// ReplicaID names one author of ops in a live space. The server makes it.
	ReplicaID = ID[replicaTag]
)

type (
	nodeTag    struct{}
	versionTag struct{}
	commitTag  struct{}
	spaceTag   struct{}
	epochTag   struct{}
	userTag    struct{}
	deviceTag  struct{}
	packTag    struct{}
	storeTag   struct{}
	replicaTag struct{}
)

type tag interface {
	nodeTag | versionTag | commitTag | spaceTag | epochTag | userTag | deviceTag | packTag | storeTag | replicaTag
}

// ID is a UUID. The zero value means "none".
type ID[T tag] [16]byte

// NewID returns a fresh UUIDv7, as in NewID[NodeID]().
func NewID[I ~[16]byte]() I { return I(uuid.Must(uuid.NewV7())) }

// IsZero reports whether the ID names nothing.
func (id ID[T]) IsZero() bool { return id == ID[T]{} }

// Compare orders IDs by their bytes.
func (id ID[T]) Compare(other ID[T]) int { return bytes.Compare(id[:], other[:]) }

func (id ID[T]) String() string { return uuid.UUID(id).String() }

// MarshalText writes the usual form of a UUID.
func (id ID[T]) MarshalText() ([]byte, error) { return uuid.UUID(id).MarshalText() }

// UnmarshalText reads a UUID.
func (id *ID[T]) UnmarshalText(text []byte) error { return (*uuid.UUID)(id).UnmarshalText(text) }

// BlobID names a chunk or a manifest by its bytes. The protocol treats it as opaque.
type BlobID [32]byte

// HashBlob returns the ID of data: its BLAKE3 hash.
func HashBlob(data []byte) BlobID { return blake3.Sum256(data) }

// IsZero reports whether the ID names nothing.
func (id BlobID) IsZero() bool { return id == BlobID{} }

// Compare orders IDs by their bytes.
func (id BlobID) Compare(other BlobID) int { return bytes.Compare(id[:], other[:]) }

func (id BlobID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText writes lower-case hex.
func (id BlobID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads 64 hex digits.
func (id *BlobID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return fmt.Errorf("a blob ID is 64 hex digits, not %d", len(text))
	}
	if _, err := hex.Decode(id[:], text); err != nil {
		return fmt.Errorf("a blob ID is 64 hex digits: %w", err)
	}
	return nil
}
