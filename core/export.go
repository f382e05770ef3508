package core

import (
	"context"
	"iter"
	"time"
)

// Exports moves all that a [MetaStore] holds, except its counters, its leases and its
// [StoreID], to another.
type Exports interface {
	// Export yields every record once, from one snapshot. A record comes after the
	// space and the user that it names, and otherwise in any order. An error ends it.
	// The loop's body must not call the store.
	Export(ctx context.Context) iter.Seq2[Records, error]
	// Import fills an empty store from an export, whole or not at all. It is
	// ErrExists if the store has any space, and fails with any error that it is yielded.
	Import(ctx context.Context, export iter.Seq2[Records, error]) error
}

// MaxRecords is the most records that one [Records] holds.
const MaxRecords = 1000

// MaxReceipts is the most receipts among them, since each may be large.
const MaxReceipts = 16

// Records is one part of an export. Its lists count as coming in the order below.
type Records struct {
	// Generation is set in one part, unless it is zero. It does not count as a record.
	Generation int64

	Spaces  []Space
	Users   []User
	Devices []DeviceRecord
	Keys    []SSHKey
	Packs   []PackRecord

	Members       []Member
	Replicas      []Replica
	FormerDevices []FormerDevice

	// Space is the one that all the rest belong to.
	Space    SpaceID
	Commits  []CommitRecord
	Nodes    []SlottedNode // the present state of each, deleted or not
	History  []Node        // every recorded state, the present one too
	Versions []VersionID   // all that were ever committed
	Blobs    []BlobRecord

	Checkpoints []Checkpoint
	Receipts    []Receipt // expired ones too, until they are forgotten

	// A part ends once the Data of these two has reached [MaxLogBytes].
	Ops       []LoggedOp
	Frontiers []FrontierRecord
}

// Len returns how many records the part holds.
func (r Records) Len() int {
	return len(r.Spaces) + len(r.Users) + len(r.Devices) + len(r.Keys) + len(r.Packs) +
		len(r.Commits) + len(r.Nodes) + len(r.History) + len(r.Versions) + len(r.Blobs) + len(r.Checkpoints) + len(r.Receipts) +
		len(r.Members) + len(r.Replicas) + len(r.FormerDevices) + len(r.Ops) + len(r.Frontiers)
}

// DeviceRecord is a device, with when it was revoked if it was.
type DeviceRecord struct {
	Device
	Revoked time.Time
}

// FormerDevice is what stays of a removed user's device, for the history of live spaces.
type FormerDevice struct {
	ID   DeviceID
	Name string
}

// FrontierRecord is the Frontier of the commit numbered Seq.
type FrontierRecord struct {
	Seq  int64
	Data []byte
}

// PackRecord is a pack with its state.
type PackRecord struct {
	Pack
	State PackState
}

// CommitRecord is what is kept of a commit beside its nodes.
type CommitRecord struct {
	ID     CommitID
	Seq    int64
	Time   time.Time
	Device DeviceID
	// Thinned means that the tree as this commit left it is no longer kept.
	Thinned bool
}

// BlobRecord is a blob's entry, with when it was last touched.
type BlobRecord struct {
	BlobEntry
	Touched time.Time
}
