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
	History
	Teams
	OpLog
	BlobIndex
	Upkeep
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
	Disabled     bool
	Space        SpaceID // the personal space
	Created      time.Time
}

// TokenHash is all that is stored of a device's token.
type TokenHash [32]byte

// Device is one sign-in of an account, or a token if it has an Access.
type Device struct {
	ID       DeviceID
	User     UserID
	Name     string
	Token    TokenHash
	Created  time.Time
	LastUsed time.Time
	Access   Access
}

// Accounts keeps users, their devices and their keys. A missing one is ErrNotFound.
type Accounts interface {
	// CreateUser adds a user and the empty personal space. A taken name is ErrExists.
	CreateUser(ctx context.Context, user User, space Space) error
	UserByName(ctx context.Context, name string) (User, error)
	// Users lists every account, ordered by the bytes of its name.
	Users(ctx context.Context) ([]User, error)
	SetPasswordHash(ctx context.Context, user UserID, hash string) error
	SetDisabled(ctx context.Context, user UserID, disabled bool) error
	// RemoveUser deletes a user, their devices and keys, and their space's commits, nodes, history,
	// versions, checkpoints and receipts. The space itself stays, with a zero Tally and Quota and
	// with its OldestSeq at its head. So do its blobs and packs, until they are collected.
	// The user's memberships end, and DeviceNames goes on naming their devices that a logged op names.
	RemoveUser(ctx context.Context, user UserID) error

	// CreateDevice adds a device. An ID or token that was ever used is ErrExists.
	CreateDevice(ctx context.Context, device Device) error
	// DeviceByToken finds the device that holds a token, and its owner.
	DeviceByToken(ctx context.Context, token TokenHash) (Device, User, error)
	// Devices lists a user's devices that are not revoked, oldest first.
	Devices(ctx context.Context, user UserID) ([]Device, error)
	// DeviceNames names those of the devices that exist, revoked ones too.
	DeviceNames(ctx context.Context, devices []DeviceID) (map[DeviceID]string, error)
	// TouchDevice moves LastUsed forward, never back. A crash may lose it.
	TouchDevice(ctx context.Context, device DeviceID, at time.Time) error
	// RevokeDevice makes a device missing, to this call too. History keeps its name.
	RevokeDevice(ctx context.Context, device DeviceID, at time.Time) error

	// AddKey is ErrExists if the user has a key of that Hash. Another user may have it too.
	AddKey(ctx context.Context, key SSHKey) error
	// Keys lists a user's keys by Created, and then by Hash.
	Keys(ctx context.Context, user UserID) ([]SSHKey, error)
	RemoveKey(ctx context.Context, user UserID, key KeyHash) error
}

// Space is one tree with its history.
type Space struct {
	ID SpaceID
	// Name is a live space's, in lower case. Any other has none, and no Merges or Base.
	Name string
	Root NodeID
	Head Position
	// OldestSeq is the lowest sequence number from which changes are complete.
	OldestSeq int64
	// Quota is the most that Tally.Bytes may grow to, or zero for no limit.
	Quota int64
	Tally Tally
	// Merges holds the patterns of the file names whose lines merge, one a line.
	Merges string
	Base   Base
}

// Live reports whether the space is a team's, and is changed by ops.
func (s Space) Live() bool { return s.Name != "" }

// Tally is what the server counts from commit to commit. A store only keeps it.
type Tally struct {
	Files int64 // that are not deleted
	Bytes int64 // in those files
	// The latest run of overwrites: the commit before it, how many files it has
	// overwritten, and until when it has kept its pace. All are zero before the first.
	RunFrom  int64
	RunFiles int64
	RunTime  time.Time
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
	// equal to the commit's. They may swap slots among themselves. There may be none.
	Nodes []SlottedNode
	// Manifests are those that the commit's new versions and ops name.
	Manifests []BlobID
	// Tally takes the place of the space's.
	Tally Tally
	// Receipt, if any, takes the place of one with its Key. The commit then also forgets some of
	// the space's receipts whose Expires is not after Time: at least two, if there are that many.
	Receipt *Receipt
	// Ops join a live space's log. Their Seq is the commit's, and their Index counts from 0.
	Ops []LoggedOp
	// Frontier, if any, stands for all of a live space's ops so far. A store only keeps it.
	Frontier []byte
}

// MaxChangeNodes is the most nodes in one [ChangeSet]. Only a rewind, a restore,
// the deletion of a folder or a live space's commit has over 1,000.
const MaxChangeNodes = 250_000

// NodeQuery asks for one page of nodes, ordered by Seq and then ID.
type NodeQuery struct {
	After   Cursor
	Limit   int  // at most this many; 0 asks for none
	Deleted bool // include deleted nodes
	// OnlyDeleted leaves out all others, at no cost for them.
	OnlyDeleted bool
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
	SetQuota(ctx context.Context, space SpaceID, quota int64) error

	ReadTree(ctx context.Context, space SpaceID, query TreeQuery) (TreeView, error)
	// Apply stores a commit, adds each node's state to its history, and claims
	// the manifests. It is ErrStale, and changes nothing, unless the space is at
	// change.Seq-1 in change.Epoch and holds every one of change.Manifests.
	// As a last guard it is ErrExists, and changes nothing, if the space already
	// has the commit's ID or an op's, or two live nodes would share a slot. A version's ID may
	// come again. With Ops or a Frontier it is ErrNotFound unless the space is live.
	Apply(ctx context.Context, space SpaceID, change ChangeSet) error
	// FindCommit returns where a commit stands in the space's history, or ErrNotFound.
	// The Epoch is the space's present one.
	FindCommit(ctx context.Context, space SpaceID, commit CommitID) (Position, error)
	// FindReceipt is ErrNotFound if there is none with that key, or its Expires is not after now.
	FindReceipt(ctx context.Context, space SpaceID, key ReceiptKey, now time.Time) (Receipt, error)
	// ListNodes returns the present state of the nodes that follow query.After.
	ListNodes(ctx context.Context, space SpaceID, query NodeQuery) (NodePage, error)
	// NodeHistory returns every recorded state of a node, newest first.
	// A node that the space never had has none.
	NodeHistory(ctx context.Context, space SpaceID, node NodeID) ([]Node, error)
	// WaitForChange returns nil once the space's head differs from seen in Seq or
	// Epoch, whichever process moved it, or else the context's error.
	WaitForChange(ctx context.Context, space SpaceID, seen Position) error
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
