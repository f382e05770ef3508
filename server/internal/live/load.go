package live

import (
	"context"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// Load builds a space's state as the commit numbered seq left it, and writes nothing.
// It starts from the stored base if that is no later and can be read, and else from the first op.
func Load(ctx context.Context, meta core.OpLog, store *blobs.Store, space core.Space, seq int64) (*oplog.Replica, error) {
	replica, _, err := load(ctx, meta, store, space, seq)
	return replica, err
}

// LoadHead is [Load] at a space's head. It fails if the log does not lead there.
func LoadHead(ctx context.Context, meta core.OpLog, store *blobs.Store, space core.Space) (*oplog.Replica, error) {
	replica, err := Load(ctx, meta, store, space, space.Head.Seq)
	if err == nil && checkHead(replica, space.Head) != nil {
		return nil, fmt.Errorf("the log of %s does not lead to its commit %d, so the database is damaged; `restore` a backup", space.Name, space.Head.Seq)
	}
	return replica, err
}

// load also counts the ops that it has had to replay.
func load(ctx context.Context, meta core.OpLog, store *blobs.Store, space core.Space, seq int64) (_ *oplog.Replica, replayed int, _ error) {
	replica, from := oplog.NewReplica(space.Root), int64(0)
	if base := space.Base; base.Seq > 0 && base.Seq <= seq {
		snapshot, err := readFile(ctx, store, space.ID, base.Manifest, manifest.MaxFileSize)
		if err != nil && !isLost(err) {
			return nil, 0, fmt.Errorf("read the base of space %s: %w", space.ID, err)
		}
		if loaded, err := oplog.Load(snapshot); err == nil {
			replica, from = loaded, base.Seq
		}
	}
	err := replay(ctx, meta, store, space.ID, replica, from, seq, func(core.LoggedOp) { replayed++ })
	return replica, replayed, err
}

// replay takes a replica from one commit to another.
func replay(ctx context.Context, meta core.OpLog, store *blobs.Store, space core.SpaceID, replica *oplog.Replica, from, to int64, note func(core.LoggedOp)) error {
	err := eachOp(from, to, spaceLog(ctx, meta, space), func(logged core.LoggedOp) error {
		note(logged)
		op, err := oplog.Decode(logged.Data)
		if err == nil {
			err = replica.Apply(op)
		}
		if err != nil {
			return &logError{space, logged, err}
		}
		return nil
	})
	if err != nil {
		return err
	}
	texts := newTexts(ctx, store, space)
	_, _ = replica.Project(texts) // Only an outage matters.
	return texts.outage
}

// logError is an op of the log that does not follow from those that a replica has.
// It does not wrap its cause, which would read as the fault of whoever asked.
type logError struct {
	space core.SpaceID
	op    core.LoggedOp
	cause error
}

func (e *logError) Error() string {
	return fmt.Sprintf("op %d of commit %d in the log of space %s: %v", e.op.Index, e.op.Seq, e.space, e.cause)
}

// pager reads the ops that follow a place in the log.
type pager func(after core.OpCursor, limit int) ([]core.LoggedOp, error)

func spaceLog(ctx context.Context, meta core.OpLog, space core.SpaceID) pager {
	return func(after core.OpCursor, limit int) ([]core.LoggedOp, error) {
		return meta.ListOps(ctx, space, after, limit)
	}
}

func nodeLog(ctx context.Context, meta core.OpLog, space core.SpaceID, node core.NodeID) pager {
	return func(after core.OpCursor, limit int) ([]core.LoggedOp, error) {
		return meta.NodeOps(ctx, space, node, after, limit)
	}
}

// eachOp visits the ops of the commits after from, up to the one numbered to.
func eachOp(from, to int64, read pager, visit func(core.LoggedOp) error) error {
	for after := core.AfterOps(from); from < to; {
		page, err := read(after, core.MaxRecords)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, op := range page {
			if op.Seq > to {
				return nil
			}
			if err := visit(op); err != nil {
				return err
			}
			after = op.Cursor()
		}
	}
	return nil
}
