// Package replica is the engine's Remote for a live space: a thin replica of its op log.
//
// It has the whole tree and little content. The engine's remote tree is its projection,
// served as a change feed of its own, and the engine's commits become ops in an outbox,
// whether or not the server can be reached. A session beside the engine sends those,
// takes in the others', and checks by digests that both sides hold the same.
//
// All of it is in one SQLite file, which is the truth. What is in memory is derived.
package replica

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Server is one live space on its server. It is safe for concurrent use, and a refusal is an *api.Error.
type Server interface {
	transfer.Store
	Space(ctx context.Context) (api.Space, error)
	Damaged(ctx context.Context, kind core.BlobKind, after core.BlobID) (api.Damaged, error)
	// Enrol returns an ID that no replica has had.
	Enrol(ctx context.Context) (core.ReplicaID, error)
	// Base returns a snapshot of the head, and where that is.
	Base(ctx context.Context) ([]byte, core.Position, error)
	// Log returns some of the ops that follow a place in the log. None means the end.
	Log(ctx context.Context, afterSeq int64, afterIndex int) ([]api.LoggedOp, error)
	// Dial opens a session, which lasts until it is closed or ctx ends.
	Dial(ctx context.Context) (oplog.Conn, error)
}

// Config is what a replica works with. Its functions are called from any goroutine.
type Config struct {
	Path   string // of its SQLite file
	Server Server
	Root   core.NodeID
	Device string // as conflict names show it
	Log    hclog.Logger
	Now    func() time.Time
	NewID  func() [16]byte
	Limits Limits
	// Vet, if set, checks the server before each session.
	Vet func(context.Context) error
	// HoldOutbox has it send nothing before a Flush, for a command that only asks.
	HoldOutbox bool
	// InUse hands over each file of the engine's saved synced tree, and returns where that state stands.
	InUse func(ctx context.Context, each func(core.NodeID, tree.Node)) (core.Position, error)
}

// Limits bound what a replica keeps. One that is zero has its default.
type Limits struct {
	// CacheBytes is the most content that is kept, unless more is pinned.
	CacheBytes int64
	// Past any of these, nothing more is recorded until the server is reached.
	OfflineOps   int
	OfflineBytes int64
	OfflineAge   time.Duration
	// WindowOps is how many ops are kept beside the base, before they become a part of it.
	WindowOps int
}

// DefaultLimits are those that hold unless others are set.
var DefaultLimits = Limits{CacheBytes: 2 << 30, OfflineOps: 100_000, OfflineBytes: 1 << 30, OfflineAge: 7 * 24 * time.Hour, WindowOps: 10_000}

func (l Limits) orDefaults() Limits {
	d := DefaultLimits
	return Limits{
		CacheBytes: cmp.Or(l.CacheBytes, d.CacheBytes), WindowOps: cmp.Or(l.WindowOps, d.WindowOps),
		OfflineOps: cmp.Or(l.OfflineOps, d.OfflineOps), OfflineBytes: cmp.Or(l.OfflineBytes, d.OfflineBytes), OfflineAge: cmp.Or(l.OfflineAge, d.OfflineAge),
	}
}
