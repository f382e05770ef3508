package live

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zeebo/blake3"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

// AtHead is the Base of a write that is planned on whatever is newest.
const AtHead = -1

// Write is changes that the server turns into ops, for a caller that keeps no replica.
// They are concurrent with all that has been committed since their base.
type Write struct {
	By   auth.Pass
	Base int64 // the commit that the changes were made at
	// Plan returns the changes, or none if there is nothing to do. It is called for each try,
	// in the space's turn, and may be core.ErrStale.
	Plan func(ctx context.Context, space core.Space) ([]api.Op, error)
	// Receipt is told what a try is about to commit, and returns what is to be stored with that, if anything.
	Receipt func(Result) (*core.Receipt, error)
	// Apply, if set, stands in for the host's, and the write has its commit to itself.
	Apply func(context.Context, core.Space, core.ChangeSet) error
}

// Result is what came of a [Write].
type Result struct {
	At        core.Position
	Ops       []core.OpID // the last of each change
	Conflicts []api.Clash // that it has caused
}

// Write returns once the changes are durable. One that does not fit is an *oplog.ChangeError.
func (h *Host) Write(ctx context.Context, w Write) error {
	s, err := h.use(w.By.Space.ID)
	if err != nil {
		return err
	}
	defer s.release()
	return forHTTP(s.submit(ctx, &job{by: w.By, write: &w}))
}

// author returns a write's ops. It is the first job of its draft.
func (d *draft) author(ctx context.Context, j *job) ([]oplog.Op, error) {
	w := j.write
	planned, err := w.Plan(ctx, d.before)
	if err != nil || len(planned) == 0 {
		return nil, err
	}
	changes, err := d.sized(ctx, planned)
	if err != nil {
		return nil, err
	}
	replica, err := d.hostedReplica(ctx, j.by)
	if err != nil {
		return nil, err
	}
	texts := newTexts(ctx, d.Blobs, d.id)
	author := oplog.Author{
		Replica: replica, Name: j.by.Device.Name, Now: time.Now(), Deps: d.replica.Frontier(), Texts: texts,
		Merges: MergesOf(d.before).Match,
		Wrote:  func(id core.OpID) { j.result.Ops = append(j.result.Ops, id) },
	}
	if w.Base != AtHead && w.Base != d.before.Head.Seq {
		if author.Deps, err = FrontierAt(ctx, d.Meta, d.id, w.Base); err != nil {
			return nil, err
		}
		if author.Past, err = d.past(ctx, w.Base, len(changes)); err != nil {
			return nil, err
		}
	}
	author.Deps = append(author.Deps, d.replica.Last(replica))
	ops, err := author.Write(d.replica.State, changes)
	if texts.outage != nil {
		return nil, texts.outage // Or else a save that could have merged would become a copy.
	}
	return ops, err
}

func (d *draft) sized(ctx context.Context, planned []api.Op) ([]oplog.Change, error) {
	var manifests []core.BlobID
	for _, op := range planned {
		if !op.Version.Manifest.IsZero() {
			manifests = append(manifests, op.Version.Manifest)
		}
	}
	sizes, err := fileSizes(ctx, d.Meta, d.id, manifests)
	if err != nil {
		return nil, err
	}
	changes := make([]oplog.Change, len(planned))
	for i, op := range planned {
		size, stored := sizes[op.Version.Manifest]
		if !stored && !op.Version.Manifest.IsZero() {
			return nil, &oplog.ChangeError{Index: i, Reason: api.ConflictMissingManifest}
		}
		changes[i] = oplog.Change{Op: op, Size: size}
	}
	return changes, nil
}

// hostedReplica returns the one that the server writes under for a credential. Every process derives the same.
func (d *draft) hostedReplica(ctx context.Context, by auth.Pass) (id core.ReplicaID, _ error) {
	blake3.DeriveKey("craft-cloud hosted replica 1", slices.Concat(d.id[:], d.before.Head.Epoch[:], by.Device.ID[:]), id[:])
	if !d.owners[id].IsZero() {
		return id, nil
	}
	err := d.Meta.Enrol(ctx, core.Replica{ID: id, Space: d.id, User: by.User.ID, Device: by.Device.ID, Created: time.Now()})
	if errors.Is(err, core.ErrExists) {
		return id, nil
	}
	return id, err
}

// FrontierAt returns the frontier that a commit left.
func FrontierAt(ctx context.Context, meta core.OpLog, space core.SpaceID, seq int64) (oplog.Frontier, error) {
	if seq == 0 {
		return nil, nil
	}
	encoded, err := meta.FrontierAt(ctx, space, seq)
	if err != nil {
		return nil, err
	}
	return oplog.DecodeFrontier(encoded)
}

// past returns an oplog.Author's way to the ops that nodes had at a commit.
func (d *draft) past(ctx context.Context, base int64, changes int) (func(core.NodeID) ([]oplog.Op, bool, error), error) {
	var touched map[core.NodeID]bool
	changedSince := func(node core.NodeID) (bool, error) {
		if touched != nil {
			return touched[node], nil
		}
		since, err := d.Meta.NodeOps(ctx, d.id, node, core.AfterOps(base), 1)
		return len(since) > 0, err
	}
	if head := d.before.Head.Seq; head-base <= int64(changes) { // It is less to read all that has happened.
		touched = map[core.NodeID]bool{}
		err := eachOp(base, head, spaceLog(ctx, d.Meta, d.id), func(op core.LoggedOp) error {
			touched[op.Node] = true
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return func(node core.NodeID) (ops []oplog.Op, changed bool, err error) {
		if changed, err = changedSince(node); err != nil || !changed {
			return nil, false, err
		}
		err = eachOp(0, base, nodeLog(ctx, d.Meta, d.id, node), func(logged core.LoggedOp) error {
			op, err := oplog.Decode(logged.Data)
			ops = append(ops, op)
			return err
		})
		return ops, true, err
	}, nil
}
