package live

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// An op has to name every head of its node, and the whole frontier. Within these bounds no
// member can make the ops of the others too large to send.
const (
	maxHeads = 256
	// Once the frontier is wider than wideFrontier, no account may have written over maxTips of it.
	wideFrontier = 2048
	maxTips      = 32
)

// draft is the next commit, as the jobs that have been admitted so far make it.
// The space's replica has their ops on trial.
type draft struct {
	*space
	before core.Space
	tally  core.Tally
	jobs   []*job
	trials []*oplog.Trial
	logged []core.LoggedOp
	index  map[core.OpID]int // into logged
	claims []core.BlobID
	// stored has the nodes that have been read, with nil for those that the store lacks.
	stored map[core.NodeID]*core.Node
	after  map[core.NodeID]*core.Node
}

func newDraft(s *space, before core.Space) *draft {
	return &draft{
		space: s, before: before, tally: before.Tally,
		index: map[core.OpID]int{}, stored: map[core.NodeID]*core.Node{}, after: map[core.NodeID]*core.Node{},
	}
}

func (d *draft) undo(ctx context.Context) {
	for _, trial := range slices.Backward(d.trials) {
		trial.Undo(newTexts(ctx, d.Blobs, d.id))
	}
}

// admit adds all of a job to the draft, or nothing.
func (d *draft) admit(ctx context.Context, j *job) (err error) {
	var ops []oplog.Op
	if j.write != nil {
		ops, err = d.author(ctx, j)
	} else {
		ops, err = d.unknown(ctx, j.ops)
	}
	if err != nil || len(ops) == 0 {
		return err
	}
	if j.firstFresh = ops[0].ID; j.barred != nil {
		return j.barred
	}
	if err := d.checkAuthors(ctx, j.by, ops); err != nil {
		return err
	}
	var known []oplog.Conflict
	if j.write != nil {
		known = d.replica.Conflicts()
	}
	trial, texts := d.replica.Try(), newTexts(ctx, d.Blobs, d.id, j.blobs...)
	if err := d.try(ctx, j.by, ops, trial, &merger{texts: texts}); err != nil {
		trial.Undo(texts)
		return err
	}
	if j.write != nil {
		j.result.Conflicts = newConflicts(d.replica.State, known)
	}
	d.jobs, d.trials = append(d.jobs, j), append(d.trials, trial)
	for _, op := range ops {
		logged := core.LoggedOp{Seq: d.before.Head.Seq + 1, Index: len(d.logged), ID: op.ID, Node: op.Node, Device: j.by.Device.ID, Data: op.Encode()}
		if op.Content != nil {
			logged.Manifest = op.Content.Manifest
		}
		d.index[op.ID], d.logged = logged.Index, append(d.logged, logged)
	}
	return nil
}

// unknown leaves out the ops that are being sent again.
func (d *draft) unknown(ctx context.Context, ops []oplog.Op) (fresh []oplog.Op, _ error) {
	var resent []core.OpID
	for _, op := range ops {
		if d.replica.Has(op.ID) {
			resent = append(resent, op.ID)
		} else {
			fresh = append(fresh, op)
		}
	}
	logged, err := d.findOps(ctx, resent)
	if err != nil {
		return nil, err
	}
	for _, op := range ops {
		if d.replica.Has(op.ID) && !bytes.Equal(logged[op.ID].Data, op.Encode()) {
			return nil, refuse(oplog.ReasonDuplicate, op.ID, "the space has another op %s, so this replica is a copy of one that has written since; enrol a new one", op.ID)
		}
	}
	return fresh, nil
}

// findOps looks in the draft and in the log.
func (d *draft) findOps(ctx context.Context, ids []core.OpID) (map[core.OpID]core.LoggedOp, error) {
	found := map[core.OpID]core.LoggedOp{}
	var older []core.OpID
	for _, id := range ids {
		if i, drafted := d.index[id]; drafted {
			found[id] = d.logged[i]
		} else {
			older = append(older, id)
		}
	}
	for batch := range slices.Chunk(older, core.MaxRecords) {
		logged, err := d.Meta.FindOps(ctx, d.id, batch)
		if err != nil {
			return nil, err
		}
		for _, op := range logged {
			found[op.ID] = op
		}
	}
	return found, nil
}

// try applies ops, and if the space can take what they lead to, makes that part of the draft.
func (d *draft) try(ctx context.Context, by auth.Pass, ops []oplog.Op, trial *oplog.Trial, texts *merger) error {
	tips := len(d.replica.Frontier())
	for _, op := range ops {
		places, contents := d.replica.Heads(op.Node)
		if err := trial.Apply(op); err != nil {
			return refuse(oplog.ReasonInvalid, op.ID, "op %s: %v", op.ID, err)
		}
		if p, c := d.replica.Heads(op.Node); p > max(places, maxHeads) || len(c) > max(len(contents), maxHeads) {
			return refuse(oplog.ReasonInvalid, op.ID, "%.300q has %d changes that were made unaware of each other, which is the limit; make this one on the newest version",
				d.replica.Path(op.Node), maxHeads)
		}
	}
	if err := d.checkTips(ctx, by, tips, ops[0].ID); err != nil {
		return err
	}
	if err := d.checkContents(ctx, ops); err != nil {
		return err
	}
	changed, _ := d.replica.Project(texts) // A text that is lost is found by checkArrivals, or was lost before.
	if err := cmp.Or(texts.outage, d.checkDepth(ops)); err != nil {
		return err
	}
	edits, err := d.derive(ctx, by, ops, changed)
	if err != nil {
		return err
	}
	sofar, tally := d.before, commit.Count(d.tally, edits)
	sofar.Tally = d.tally
	if err := commit.CheckQuota(sofar, tally); err != nil {
		return err
	}
	if err := texts.flush(); err != nil {
		return err
	}
	claims, err := d.checkArrivals(ctx, ops, edits)
	if err != nil {
		return err
	}
	d.tally, d.claims = tally, distinctBlobs(append(d.claims, claims...))
	for _, edit := range edits {
		d.after[edit.After.ID] = edit.After
	}
	return nil
}

func (d *draft) checkTips(ctx context.Context, by auth.Pass, before int, first core.OpID) error {
	frontier := d.replica.Frontier()
	if len(frontier) <= max(before, wideFrontier) {
		return nil
	}
	if err := d.findOwners(ctx, frontier); err != nil {
		return err
	}
	if own := slices.DeleteFunc(frontier, func(id core.OpID) bool { return d.owners[id.Replica] != by.User.ID }); len(own) > maxTips {
		return refuse(oplog.ReasonInvalid, first, "the space has %d changes that were made unaware of each other, which is the limit; make this one on the newest version", wideFrontier)
	}
	return nil
}

// checkDepth bounds where a folder is put. As in a personal space, what it holds may then lie deeper.
func (d *draft) checkDepth(ops []oplog.Op) error {
	for _, op := range ops {
		n, _ := d.replica.Node(op.Node)
		if !n.Dir || op.Kind == oplog.Delete {
			continue
		}
		for levels := 1; n.Parent != d.before.Root; n, _ = d.replica.Node(n.Parent) {
			if levels++; levels > core.MaxDepth {
				return refuse(oplog.ReasonInvalid, op.ID, "the folder %.300q would be over %d levels deep", op.To.Name, core.MaxDepth)
			}
		}
	}
	return nil
}
