package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/plan"
)

// sendCommit sends the journal's commit, perhaps not for the first time, and records the answer.
func (e *Engine) sendCommit(ctx context.Context) error {
	pending := e.journal.Commit
	commit := api.Commit{ID: pending.ID, Ops: make([]api.Op, len(pending.Ops))}
	for i, op := range pending.Ops {
		commit.Ops[i] = op.Op
	}
	at, err := e.Remote.Commit(ctx, commit, e.journal.Known)
	refusal, _ := errors.AsType[*api.Error](err)
	if refusedAsReadOnly(err) {
		e.journal.Commit, e.unsaved.journal, e.feed.behind, e.inquiry.now = nil, true, true, true
		return nil
	}
	switch api.CodeOf(err) {
	case api.CodeConflict, api.CodeResyncRequired, api.CodeInvalid, api.CodeTooLarge, api.CodeQuotaExceeded:
		e.journal.Commit, e.unsaved.journal, e.feed.behind = nil, true, true
		return e.refused(ctx, pending.Ops, refusal)
	}
	if err != nil {
		return err
	}
	seen := e.journal.Seen
	exact := at.Epoch == seen.Epoch && at.Seq == seen.Seq+1
	for _, op := range pending.Ops {
		e.guard.pass(op.Node, e.Now())
		op.Record(e.trees, exact)
		e.tally.countRemote(op)
		if op.Size > 0 {
			e.allowance.forget(op.Node)
		}
	}
	e.journal.Commit, e.journal.Known, e.unsaved.journal = nil, at.Commit, true
	if exact {
		e.reach(at)
	} else {
		e.feed.behind = true
	}
	return nil
}

// refused learns what it can from a refusal. Nearly always, the remote tree was out of date.
func (e *Engine) refused(ctx context.Context, ops []plan.Submission, refusal *api.Error) error {
	if refusal.Code == api.CodeResyncRequired {
		return nil
	}
	if refusal.Code == api.CodeTooLarge && len(ops) > 1 {
		e.commitOps = len(ops) / 2
		return nil
	}
	if refusal.Code == api.CodeQuotaExceeded {
		return e.refusedForQuota(ctx, ops, refusal)
	}
	if len(refusal.Conflicts) == 0 {
		return refusal
	}
	learnt := false
	for _, conflict := range refusal.Conflicts {
		if conflict.Op < 0 || conflict.Op >= len(ops) {
			return fmt.Errorf("%w: a conflict names no operation of the commit", ErrDamagedData)
		}
		switch op := ops[conflict.Op]; {
		case conflict.Reason == api.ConflictMissingManifest:
			e.markUnread(op.Node)
			e.tryAfresh(op.Node, refusedError{conflict.Reason})
			learnt = true
		case conflict.Reason == api.ConflictStaleVersion && op.Kind == api.OpUpdate:
			at, before := e.trees.Refused[op.Node]
			e.trees.Refused[op.Node], learnt = op.Base, learnt || !before || at != op.Base
		}
	}
	seen := e.journal.Seen
	if err := e.catchUp(ctx); err != nil || learnt || seen != e.journal.Seen {
		return err
	}
	// The same plan would get the same answer. The later conflicts may only follow from the first.
	first := refusal.Conflicts[0]
	e.stumble(ops[first.Op].Node, refusedError{first.Reason})
	return nil
}

// refusedForQuota learns the limit and how much is used, so that the next draft holds only what fits.
func (e *Engine) refusedForQuota(ctx context.Context, ops []plan.Submission, refusal *api.Error) error {
	seen, quota := e.journal.Seen, e.allowance.quota
	e.inquiry.now = true
	if err := e.catchUp(ctx); err != nil {
		return err
	}
	if err := e.inquire(ctx); err != nil || seen != e.journal.Seen || quota != e.allowance.quota {
		return err
	}
	// The same plan would get the same answer.
	blamed := slices.DeleteFunc(slices.Clone(ops), func(op plan.Submission) bool { return op.Size == 0 })
	if len(blamed) == 0 {
		blamed = ops
	}
	for _, op := range blamed {
		e.stumble(op.Node, refusal)
	}
	return nil
}

type refusedError struct{ reason api.ConflictReason }

func (r refusedError) Error() string { return "the server refused it: " + string(r.reason) }
