package replica

import (
	"context"
	"errors"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/engine"
)

// The lasting failures.
var (
	// ErrDiverged means that the server's digest differed, or never came, twice: the second time with a fresh base.
	ErrDiverged = errors.New("this device and the server do not hold the same changes")
	// ErrDamaged means that the replica's own file is.
	ErrDamaged = errors.New("the replica's file is damaged")
)

// Replica is not built yet.
type Replica struct{ engine.Remote }

// Status is how a replica stands.
type Status struct {
	Offline   error
	NextTry   time.Time
	Outbox    int
	OverLimit bool
	ReadOnly  bool
	Conflicts []Conflict
	// Kept is the folder with saved versions that the server refused, if there are any.
	Kept string
}

// Conflict is one that has no copy.
type Conflict struct {
	Path core.Path
	Kind oplog.ConflictKind
}

// Verdict is what was found to agree with the server.
type Verdict struct {
	Ops, OwnOps int64
	// Blobs were hashed again. Damaged ones were dropped, to be fetched when they are needed.
	Blobs, Damaged int
}

func Open(context.Context, Config) (*Replica, error)     { return nil, errors.ErrUnsupported }
func Unsent(context.Context, string) (int, error)        { return 0, errors.ErrUnsupported }
func (*Replica) Probe(context.Context) error             { return errors.ErrUnsupported }
func (*Replica) Flush(context.Context) error             { return errors.ErrUnsupported }
func (*Replica) Status() Status                          { return Status{} }
func (*Replica) Changed() <-chan struct{}                { return nil }
func (*Replica) Settle(context.Context, core.Path) error { return errors.ErrUnsupported }
func (*Replica) Verify(context.Context) (Verdict, error) { return Verdict{}, errors.ErrUnsupported }
func (*Replica) Hydrate(context.Context) error           { return errors.ErrUnsupported }
func (*Replica) Close() error                            { return nil }
