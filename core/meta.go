package core

import (
	"context"
	"time"
)

// MetaStore keeps everything the server knows except the bytes of blobs.
//
// It holds no rules: the server decides, and the store applies the result. Each
// call is atomic, and durable once it returns nil unless it says otherwise. Only
// plain values cross it, and it never reads a clock. Times keep microseconds and
// come back in UTC. It is safe for concurrent use, also by several processes.
// A call whose context has already ended changes nothing and returns its error.
type MetaStore interface {
	Accounts
	Trees
	BlobIndex
	Counters
	Exports
	Close() error
}

// User is an account.
type User struct {
	ID           UserID
	Name         string // lower case
	PasswordHash string
	Admin        bool
	Space        SpaceID // the personal space
	Created      time.Time
}

// TokenHash is all that is stored of a device's token.
type TokenHash [32]byte

// Device is one sign-in of an account.
type Device struct {
	ID       DeviceID
	User     UserID
	Name     string
	Token    TokenHash
	Created  time.Time
	LastUsed time.Time
}

// Accounts keeps users and their devices. A missing one is ErrNotFound.
type Accounts interface {
	// CreateUser adds a user and the empty personal space. A taken name is ErrExists.
	CreateUser(ctx context.Context, user User, space Space) error
	UserByName(ctx context.Context, name string) (User, error)
	// Users lists every account, ordered by the bytes of its name.
	Users(ctx context.Context) ([]User, error)
	SetPasswordHash(ctx context.Context, user UserID, hash string) error

	// CreateDevice adds a device. An ID or token that was ever used is ErrExists.
	CreateDevice(ctx context.Context, device Device) error
	// DeviceByToken finds the device that holds a token, and its owner.
	DeviceByToken(ctx context.Context, token TokenHash) (Device, User, error)
	// Devices lists a user's devices that are not revoked, oldest first.
	Devices(ctx context.Context, user UserID) ([]Device, error)
	// TouchDevice moves LastUsed forward, never back. A crash may lose it.
	TouchDevice(ctx context.Context, device DeviceID, at time.Time) error
	// RevokeDevice makes a device missing, to this call too. History keeps its name.
	RevokeDevice(ctx context.Context, device DeviceID, at time.Time) error
}

// Space is one tree with its history.
type Space struct {
	ID   SpaceID
	Root NodeID
	Head Position
	// OldestSeq is the lowest sequence number from which changes are complete.
	OldestSeq int64
}

// Slot is a name in a folder, folded so that names equal by case share one.
type Slot struct {
	Parent NodeID
	Key    string
}

// SlottedNode is a node with the folded form of its name.
type SlottedNode struct {
	Node
	Key string
}

// TreeQuery names what a commit needs to know.
type TreeQuery struct {
	Nodes    []NodeID    // these nodes, deleted or not, and all their ancestors
	Slots    []Slot      // the live node in each
	Folders  []NodeID    // how many live children each has
	Versions []VersionID // which of these were ever committed
}

// TreeView answers a [TreeQuery] from one snapshot. What does not exist is left
// out, and so is the count of a folder with no live children.
type TreeView struct {
	Space    Space
	Nodes    []SlottedNode // each once, in any order
	Children map[NodeID]int
	Versions []VersionID // each once, in any order
}

// ChangeSet is one commit, already checked against the tree at Seq-1.
type ChangeSet struct {
	Commit CommitID
	Seq    int64
	Epoch  Epoch
	Time   time.Time
	Device DeviceID
	// Nodes holds the new state of each touched node, once, with Seq and Changed
	// equal to the commit's. They may swap slots among themselves.
	Nodes []SlottedNode
	// Manifests are those that the commit's new versions name.
	Manifests []BlobID
}

// NodeQuery asks for one page of nodes, ordered by Seq and then ID.
type NodeQuery struct {
	After   Cursor
	Limit   int  // at most this many; 0 asks for none
	Deleted bool // include deleted nodes
}

// NodePage answers a [NodeQuery] from one snapshot.
type NodePage struct {
	Space Space
	Nodes []Node
}

// Trees keeps each space's nodes and history. A missing space is ErrNotFound.
type Trees interface {
	Space(ctx context.Context, space SpaceID) (Space, error)
	// Spaces lists every space, in any order.
	Spaces(ctx context.Context) ([]Space, error)
	// SetEpoch changes the Epoch of a space's head, and nothing else.
	SetEpoch(ctx context.Context, space SpaceID, epoch Epoch) error

	ReadTree(ctx context.Context, space SpaceID, query TreeQuery) (TreeView, error)
	// Apply stores a commit, adds each node's state to its history, and touches
	// the manifests. It is ErrStale, and changes nothing, unless the space is at
	// change.Seq-1 in change.Epoch and holds every one of change.Manifests.
	// As a last guard it is ErrExists, and changes nothing, if the space already
	// has the commit's ID or two live nodes would share a slot.
	Apply(ctx context.Context, space SpaceID, change ChangeSet) error
	// FindCommit returns where a commit stands in the space's history, or ErrNotFound.
	// The Epoch is the space's present one.
	FindCommit(ctx context.Context, space SpaceID, commit CommitID) (Position, error)
	// ListNodes returns the present state of the nodes that follow query.After.
	ListNodes(ctx context.Context, space SpaceID, query NodeQuery) (NodePage, error)
	// NodeHistory returns every recorded state of a node, newest first.
	// A node that the space never had has none.
	NodeHistory(ctx context.Context, space SpaceID, node NodeID) ([]Node, error)
	// WaitForChange returns nil once the space's head differs from seen in Seq or
	// Epoch, whichever process moved it, or else the context's error.
	WaitForChange(ctx context.Context, space SpaceID, seen Position) error
}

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
}

// Pack is one stored object that holds blobs of one space.
type Pack struct {
	ID      PackID
	Space   SpaceID
	Size    int64
	Created time.Time
}

// BlobIndex maps each space's blobs to packs. Spaces share nothing in it.
// Every blob has a time at which it was last touched, which protects it from
// collection and never moves back.
type BlobIndex interface {
	// BlobStore returns the blob store that holds the packs, which at first is none.
	BlobStore(ctx context.Context) (StoreID, error)
	// SwitchBlobStore records that another does. It is ErrStale unless the present one
	// is from and exactly that many packs are indexed, in all spaces together.
	// Of this and a racing IndexPack for from, at most one succeeds.
	SwitchBlobStore(ctx context.Context, from, to StoreID, packs int) error

	// BeginPack records a pack as pending, before its bytes are put.
	// A missing space is ErrNotFound, and an ID that was ever used is ErrExists.
	// A crash may lose the record only together with the IndexPack that follows.
	BeginPack(ctx context.Context, pack Pack) error
	// IndexPack makes a pending pack's entries findable, touched at the given time.
	// A blob that the space already has keeps its place and is touched.
	// It is ErrStale if the pack is not pending, or was put in another store than
	// the present one. The entries' own Pack is ignored, and of several entries for
	// one blob any one is kept.
	IndexPack(ctx context.Context, pack PackID, store StoreID, entries []BlobEntry, at time.Time) error
	// FindBlobs returns the entries of those ids that the space has, each once, in any order.
	FindBlobs(ctx context.Context, space SpaceID, kind BlobKind, ids []BlobID) ([]BlobEntry, error)
	// TouchBlobs is FindBlobs for a caller that will rely on what it finds.
	// Blobs that were already touched at or after the given time need no write.
	TouchBlobs(ctx context.Context, space SpaceID, kind BlobKind, ids []BlobID, at time.Time) ([]BlobEntry, error)
}

// Count is the state of one counter.
type Count struct {
	Value   int64
	Expires time.Time
}

// Counters are shared by every server process, for rate limits. A crash may lose them.
type Counters interface {
	// AddCount adds delta to a counter and returns the result. One that is absent
	// or has expired by now starts from zero and expires at now+window.
	// Any counter whose Expires is not after now may be forgotten.
	AddCount(ctx context.Context, key string, delta int64, now time.Time, window time.Duration) (Count, error)
}
