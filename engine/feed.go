package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// quietPollGap keeps a server that answers at once with nothing from causing a hot loop.
const quietPollGap = time.Second

// feed is how the remote tree keeps up with the server.
type feed struct {
	behind    bool // nothing may be planned until the server has been asked
	listening bool
	nextPoll  time.Time
	news      *news
}

// news is the answer to a wait for changes.
type news struct {
	Changes
	since core.Position
}

// CatchUp hears what has changed on the server, and carries nothing out.
func (e *Engine) CatchUp(ctx context.Context) error {
	if err := e.look(ctx); err != nil {
		return err
	}
	e.Inquire()
	if err := e.catchUp(ctx); err != nil {
		return err
	}
	return e.inquire(ctx)
}

// catchUp makes the remote tree fit to plan on: no commit of ours is in doubt,
// and none is missing from it.
func (e *Engine) catchUp(ctx context.Context) error {
	if e.journal.Commit != nil {
		if err := e.sendCommit(ctx); err != nil {
			return err
		}
	}
	// News is of no use if the tree has moved on since it was asked for.
	news := e.feed.news
	if e.feed.news = nil; news != nil && !e.feed.behind && news.since == e.journal.Seen {
		return e.hear(ctx, news.Changes)
	}
	if !e.feed.behind {
		return nil
	}
	if e.journal.Seen.Epoch.IsZero() {
		return e.relist(ctx, false)
	}
	changes, err := e.Remote.Changes(ctx, e.journal.Seen.Seq, e.journal.Known, false)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.CodeResyncRequired {
		return e.relist(ctx, refusal.Diverged)
	}
	if err != nil {
		return err
	}
	return e.hear(ctx, changes)
}

func (e *Engine) hear(ctx context.Context, changes Changes) error {
	if changes.Head.Epoch != e.journal.Seen.Epoch {
		return e.relist(ctx, true)
	}
	return e.updateRemote(changes)
}

// updateRemote applies changes to the remote tree, all or none.
func (e *Engine) updateRemote(changes Changes) error {
	remote := &e.trees.Remote
	before := make([]tree.Row[tree.Node], 0, len(changes.Nodes))
	ids := make([]core.NodeID, 0, len(changes.Nodes))
	for _, node := range changes.Nodes {
		old := remote.Get(node.ID)
		now := tree.FromServer(node)
		if node.Deleted && old == nil || !node.Deleted && old != nil && *old == now {
			continue
		}
		before, ids = append(before, tree.Row[tree.Node]{ID: node.ID, Value: old}), append(ids, node.ID)
		if node.Deleted {
			remote.Delete(node.ID)
		} else {
			remote.Put(node.ID, now)
		}
		e.problems.clear(node.ID)
	}
	if err := e.trees.CheckRemote(ids); err != nil {
		remote.Restore(before)
		return fmt.Errorf("%w: %w", ErrDamagedData, err)
	}
	e.keepRules(changes.Nodes, before)
	for _, withdrawal := range changes.Withdrawals {
		e.withdraw(withdrawal)
	}
	if changes.Renewed {
		e.renew()
	}
	e.feed.behind = false
	e.reach(changes.Head)
	return nil
}

// Seen returns the number of the server's newest commit that the engine has taken in.
func (e *Engine) Seen() int64 { return e.journal.Seen.Seq }

// reach notes that the remote tree stands at a position.
func (e *Engine) reach(head core.Position) {
	if seen := e.journal.Seen; seen.Commit != head.Commit || seen.Epoch != head.Epoch || e.journal.Known != head.Commit {
		e.journal.Seen, e.journal.Known, e.unsaved.journal = head, head.Commit, true
	}
}

// listen waits for the server's next change, beside the rounds.
func (e *Engine) listen() {
	started := e.Now()
	if !e.Continuous || e.feed.listening || started.Before(e.feed.nextPoll) {
		return
	}
	e.feed.listening = true
	since := e.journal.Seen
	e.jobs.spawn(func(ctx context.Context) func() error {
		changes, err := e.Remote.Changes(ctx, since.Seq, since.Commit, true)
		return func() error {
			e.feed.listening = false
			if err != nil || changes.Head.Seq == since.Seq && len(changes.Previews) == 0 {
				e.feed.nextPoll = started.Add(quietPollGap)
			}
			if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.CodeRateLimited {
				e.feed.nextPoll = e.Now().Add(min(max(refusal.RetryAfter, quietPollGap), maxRetry))
			}
			if err != nil {
				e.feed.behind = true // a plain request will tell what is wrong, if it still is
			} else {
				e.hearPreviews(changes.Previews)
				e.feed.news = &news{changes, since}
			}
			return nil
		}
	})
}

func (e *Engine) pollDue() time.Time {
	if !e.Continuous || e.feed.listening {
		return time.Time{}
	}
	return e.feed.nextPoll
}
