package core

import (
	"context"
	"math"
	"time"
)

// OpLog keeps the ops of live spaces, which [Trees.Apply] adds. It is never thinned. A missing
// space is ErrNotFound. No list given to a call, and no limit, is longer than [MaxRecords].
type OpLog interface {
	// Enrol is ErrExists if the space has a replica of that ID, and ErrNotFound if it is not live.
	// A replica outlasts its user and its device.
	Enrol(ctx context.Context, replica Replica) error
	// Replicas returns those of the replicas that the space has, each once, in any order.
	Replicas(ctx context.Context, space SpaceID, ids []ReplicaID) ([]Replica, error)

	// ListOps returns up to limit ops that follow after, by Seq and then Index. It stops
	// early once their Data has reached [MaxLogBytes], so only an empty page is the end.
	ListOps(ctx context.Context, space SpaceID, after OpCursor, limit int) ([]LoggedOp, error)
	// NodeOps is ListOps for the ops of one node, at no cost for the others.
	NodeOps(ctx context.Context, space SpaceID, node NodeID, after OpCursor, limit int) ([]LoggedOp, error)
	// FindOps returns those of the ops that the space has, each once, in any order.
	FindOps(ctx context.Context, space SpaceID, ids []OpID) ([]LoggedOp, error)
	// FrontierAt returns the Frontier of the commit numbered seq. It is
	// empty for 0, and ErrNotFound if there is no such commit or it has none.
	FrontierAt(ctx context.Context, space SpaceID, seq int64) ([]byte, error)
	// SetBase replaces a live space's Base and claims its manifest. It passes over one whose Seq
	// is below the present one's. It is ErrStale if the space lacks the manifest or the commit.
	SetBase(ctx context.Context, space SpaceID, base Base) error
}

// MaxLogBytes is how much Data ends a page of ops, or a part of an export.
const MaxLogBytes = 4 << 20

// Base is a snapshot of a live space as of a commit, stored like a file's content.
// It only saves time: one that is lost is rebuilt from the log. The zero Base is none.
type Base struct {
	Seq      int64
	Manifest BlobID
}

// Replica binds an author of ops to the account that enrolled it.
type Replica struct {
	ID      ReplicaID
	Space   SpaceID
	User    UserID
	Device  DeviceID
	Created time.Time
}

// LoggedOp is an op with its place in the log. A store does not look into Data.
type LoggedOp struct {
	Seq      int64 // of its commit
	Index    int   // within that commit, from 0
	ID       OpID
	Node     NodeID
	Manifest BlobID // zero if it has no content
	Device   DeviceID
	Data     []byte
}

// OpCursor is a place in the log.
type OpCursor struct {
	Seq   int64
	Index int
}

// AfterOps returns the place that follows all the ops of the commit numbered seq.
func AfterOps(seq int64) OpCursor { return OpCursor{seq, math.MaxInt32} }

// Cursor returns the place that the next op follows.
func (op LoggedOp) Cursor() OpCursor { return OpCursor{op.Seq, op.Index} }
