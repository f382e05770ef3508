package core

import (
	"context"
	"fmt"
	"iter"
	"strings"
)

// BlobKind tells the two uses of a blob apart.
type BlobKind uint8

// The kinds of blob. The numbers are stored and sent.
const (
	BlobChunk    BlobKind = 1
	BlobManifest BlobKind = 2
)

func (k BlobKind) String() string {
	if k == BlobManifest {
		return "manifest"
	}
	return "chunk"
}

// Blob is a chunk or a manifest with its bytes.
type Blob struct {
	Kind BlobKind
	ID   BlobID
	Data []byte
}

// Key names an object in a [BlobBackend]: segments of lower-case ASCII letters,
// digits and hyphens, joined by slashes. No key is a folder of another.
type Key string

// Check refuses a key that is not of that form.
func (k Key) Check() error {
	forbidden := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' }
	for segment := range strings.SplitSeq(string(k), "/") {
		if segment == "" || strings.ContainsFunc(segment, forbidden) {
			return fmt.Errorf("%q is not a key: use a-z, 0-9 and hyphens, in segments joined by slashes", k)
		}
	}
	return nil
}

// BlobBackend keeps opaque bytes under keys. It knows nothing of hashes or
// packs: the server checks all that it reads. It is safe for concurrent use.
// A call changes nothing and fails if its context has already ended, or if its
// key is not of the form that [Key] describes.
type BlobBackend interface {
	// Put stores data whole or not at all, and durably once it returns nil.
	// It is safe to repeat with the same data, which it neither changes nor keeps.
	Put(ctx context.Context, key Key, data []byte) error
	// Get fills all of into from the object, starting at offset, or fails.
	// The error is ErrNotFound if, and only if, there is no such object.
	Get(ctx context.Context, key Key, offset int64, into []byte) error
	// Delete removes an object. An absent key is a success.
	Delete(ctx context.Context, key Key) error
	// List yields every finished Put whose key starts with prefix, once, in any
	// order. The prefix may be empty or end anywhere in a segment. The loop's body
	// may call the backend. An error ends the listing.
	List(ctx context.Context, prefix Key) iter.Seq2[Object, error]
}

// Object is an entry in a listing.
type Object struct {
	Key  Key
	Size int64
}
