package server

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/zeebo/blake3"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
	"github.com/craft-cloud/craft-cloud/server/internal/edits"
	"github.com/craft-cloud/craft-cloud/server/internal/live"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

func (c *call) author() auth.Pass {
	return auth.Pass{Space: c.space, User: c.user, Device: c.device}
}

// writeLive has a script's edits written as a replica that stood at their base would write them.
func (s *Server) writeLive(c *call, base past.Snapshot, all []api.Edit, once once) (api.Written, error) {
	// A plan may be large, so it is made and kept in one of the user's slots.
	if err := c.await(c.load.searches); err != nil {
		return api.Written{}, err
	}
	defer c.load.searches.Release(1)
	plan, err := edits.Translate(c.ctx, base, all, time.Now())
	if err != nil {
		return api.Written{}, err
	}
	var written api.Written
	err = s.live.Write(c.ctx, live.Write{
		By: c.author(), Base: base.Seq(),
		Plan: func(ctx context.Context, space core.Space) (_ []api.Op, err error) {
			// Any first try that this misses has moved the head.
			if written, err = once.recall(ctx); !errors.Is(err, core.ErrNotFound) {
				return nil, err
			}
			written = describeWrite(space.ID, plan, live.Result{At: space.Head})
			return plan.Ops, nil
		},
		Receipt: func(result live.Result) (*core.Receipt, error) {
			written = describeWrite(c.space.ID, plan, result)
			for { // The list of conflicts is all that has no bound.
				receipt, err := once.receipt(written, time.Now())
				if err != nil || receipt == nil || len(receipt.Answer) <= core.MaxReceiptAnswer || len(written.Conflicts) == 0 {
					return receipt, err
				}
				written.Conflicts = written.Conflicts[:len(written.Conflicts)/2]
			}
		},
	})
	if misfit, ok := errors.AsType[*oplog.ChangeError](err); ok {
		err = plan.Refuse(api.Conflict{Op: misfit.Index, Node: plan.Ops[misfit.Index].Node, Reason: misfit.Reason})
	}
	return written, err
}

// describeWrite gives each edit the last op that it came to, if any.
func describeWrite(space core.SpaceID, plan *edits.Plan, result live.Result) api.Written {
	written := api.Written{
		Version: past.VersionOf(space, result.At.Seq, result.At.Commit),
		Ops:     make([]string, len(plan.Nodes)), Nodes: plan.Nodes, Conflicts: append([]api.Clash{}, result.Conflicts...),
	}
	for i, id := range result.Ops {
		written.Ops[plan.Edit(i)] = id.String()
	}
	return written
}

// undoLive carries out a restore or a rewind as ops on the head. A commit of a live space cannot have
// the ID that the client chose, so a receipt leads from that to the commit.
func (s *Server) undoLive(c *call, u undoing) (outcome api.Outcome, _ error) {
	key := core.ReceiptKey(blake3.Sum256(slices.Concat([]byte(receiptFormat), []byte("undo"), u.id[:])))
	c.ctx = core.WithoutTurns(c.ctx) // The plan reads under it, in the space's turn.
	err := s.live.Write(c.ctx, live.Write{
		By: c.author(), Base: live.AtHead,
		Plan: func(ctx context.Context, space core.Space) (_ []api.Op, err error) {
			if outcome, err = s.recallUndo(ctx, space, key); !errors.Is(err, core.ErrNotFound) {
				return nil, err
			}
			p, err := u.prepare(c, past.NewReader(s.meta, space), space.Head)
			if outcome = p.outcome; err != nil || u.dryRun {
				return nil, err
			}
			return p.Ops(space.Root), nil
		},
		Receipt: func(result live.Result) (*core.Receipt, error) {
			outcome.Head = result.At
			answer, err := json.Marshal(result.At)
			return &core.Receipt{Key: key, Answer: answer, Expires: time.Now().Add(api.KeyLife)}, err
		},
		Apply: func(ctx context.Context, space core.Space, change core.ChangeSet) error {
			// Undoing starts no burst, and what follows a rewind is a new run.
			tally := space.Tally
			if tally.Files, tally.Bytes = change.Tally.Files, change.Tally.Bytes; u.rewinds {
				tally = commit.WithoutRun(tally)
			}
			change.Tally = tally
			return u.apply(ctx, space.ID, change)
		},
	})
	return outcome, err
}

func (s *Server) recallUndo(ctx context.Context, space core.Space, key core.ReceiptKey) (api.Outcome, error) {
	receipt, err := s.meta.FindReceipt(ctx, space.ID, key, time.Now())
	if err != nil {
		return api.Outcome{}, err
	}
	var first core.Position
	if err := json.Unmarshal(receipt.Answer, &first); err != nil {
		return api.Outcome{}, err
	}
	done, err := past.NewReader(s.meta, space).Recall(ctx, first.Seq)
	return done.Outcome(first), err
}
