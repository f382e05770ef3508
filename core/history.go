package core

import (
	"cmp"
	"context"
	"time"
)

// History reads and thins what each commit left. A missing space is ErrNotFound.
// No list given to a call, and no limit, is longer than [MaxRecords].
//
// A node's state is visible from its own commit until the node's next state. The
// server drops only states that no commit sees unless it is thinned, so the tree at
// any other commit is exact.
type History interface {
	// ListCommits returns up to limit commits that follow the one numbered after, in order.
	ListCommits(ctx context.Context, space SpaceID, after int64, limit int) ([]CommitRecord, error)
	// NodesAt returns each node's newest recorded state whose Seq is at most seq,
	// deleted or not, in any order. A node that has none is left out.
	NodesAt(ctx context.Context, space SpaceID, seq int64, nodes []NodeID) ([]Node, error)
	// NodesNamed returns the live node at each place as of seq, each once, in any order.
	// Names match by their bytes. Its cost does not grow with the space or the folder.
	NodesNamed(ctx context.Context, space SpaceID, seq int64, places []Place) ([]Node, error)
	// ChildrenAt returns up to limit of a folder's live nodes as of seq whose names follow after,
	// ordered by the bytes of the name. Its cost is the folder's recorded states in that span of names.
	ChildrenAt(ctx context.Context, space SpaceID, seq int64, folder NodeID, after string, limit int) ([]Node, error)
	// ListHistory returns up to limit recorded states that follow after, by node ID and then Seq.
	ListHistory(ctx context.Context, space SpaceID, after StateKey, limit int) ([]Node, error)

	// ThinCommits marks commits as Thinned, for good. It passes over the head, and any
	// that has a checkpoint: of this and a racing CreateCheckpoint, only one takes effect.
	ThinCommits(ctx context.Context, space SpaceID, seqs []int64) error
	// DropStates deletes recorded states. It passes over one that is a node's present state.
	DropStates(ctx context.Context, space SpaceID, states []StateKey) error
	// PurgeNodes deletes nodes with all their history, and raises the space's OldestSeq to
	// their Seq. It passes over one that is not deleted, or whose present Seq is another.
	PurgeNodes(ctx context.Context, space SpaceID, nodes []StateKey) error

	// CreateCheckpoint is ErrExists if the name is taken, and ErrStale if the commit is
	// thinned or the space lacks it. Seq 0, the empty tree, is always there.
	CreateCheckpoint(ctx context.Context, space SpaceID, checkpoint Checkpoint) error
	// Checkpoints lists a space's checkpoints by Created, and then by the bytes of Name.
	Checkpoints(ctx context.Context, space SpaceID) ([]Checkpoint, error)
	// DeleteCheckpoint is ErrNotFound if there is none of that name.
	DeleteCheckpoint(ctx context.Context, space SpaceID, name string) error
}

// StateKey names one recorded state of a node.
type StateKey struct {
	Node NodeID
	Seq  int64
}

// StateKey names the state that n is.
func (n Node) StateKey() StateKey { return StateKey{n.ID, n.Seq} }

// Compare orders states as [History.ListHistory] does.
func (k StateKey) Compare(other StateKey) int {
	return cmp.Or(k.Node.Compare(other.Node), cmp.Compare(k.Seq, other.Seq))
}

// Checkpoint names a commit, and keeps it from being thinned.
type Checkpoint struct {
	Name    string          `json:"name"`
	Seq     int64           `json:"seq"`
	Created time.Time       `json:"created"`
	Cause   CheckpointCause `json:"cause,omitzero"`
}

// CheckpointCause says why the server made a checkpoint. It is empty for a person's.
type CheckpointCause string

// The causes. Such a checkpoint lasts as long as the trash does, and at least a day.
const (
	CauseBurst  CheckpointCause = "burst"  // many files were overwritten after it
	CauseRewind CheckpointCause = "rewind" // a rewind came after it
)
