package live

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// send writes all that the client is owed, and returns why the session must end.
// It looks at everything in one order, whatever has woken it.
func (c *session) send(ctx context.Context) error {
	due := time.NewTimer(recheckEvery)
	defer due.Stop()
	for ctx.Err() == nil {
		if err := c.sendOwed(ctx); err != nil {
			return err
		}
		due.Reset(recheckEvery - time.Since(c.checked))
		select {
		case <-c.woken:
		case <-due.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (c *session) sendOwed(ctx context.Context) error {
	// Taken first, so that it follows every commit that it was judged on.
	var answer oplog.Frame
	select {
	case answer = <-c.answers:
	default:
	}
	if err := c.recheck(ctx); err != nil {
		return err
	}
	if answer.Kind == oplog.Digested || c.digested.IsZero() || time.Since(c.digested) >= digestEvery {
		if err := c.sendDigest(ctx); err != nil {
			return err
		}
	}
	head, restarts := c.feed.position()
	if err := c.forward(ctx, head, restarts); err != nil {
		return err
	}
	if c.sinceDigest >= digestEveryOps {
		if err := c.sendDigest(ctx); err != nil {
			return err
		}
	}
	if answer.Kind == oplog.Committed {
		answer.At = c.at
	}
	if answer.Kind != 0 && answer.Kind != oplog.Digested {
		if err := c.write(ctx, answer); err != nil {
			return err
		}
	}
	if time.Since(c.pinged) < pingEvery {
		return nil
	}
	c.pinged = time.Now()
	return c.write(ctx, oplog.Frame{Kind: oplog.Ping})
}

func (c *session) sendDigest(ctx context.Context) error {
	frame := oplog.Frame{Kind: oplog.Digested}
	var restarts int
	err := c.atHead(ctx, func() {
		if c.digest == nil {
			c.digest = c.replica.Sums().Digest()
		}
		frame.Digest = c.digest
		frame.At, restarts = c.feed.position()
	})
	if err != nil {
		return err
	}
	if err := c.forward(ctx, frame.At, restarts); err != nil {
		return err
	}
	c.digested, c.sinceDigest = time.Now(), 0
	return c.write(ctx, frame)
}

// forward sends the commits up to a head that the feed has had.
func (c *session) forward(ctx context.Context, head core.Position, restarts int) error {
	if restarts != c.restarts {
		if err := c.checkHistory(ctx, head); err != nil {
			return err
		}
		c.restarts = restarts
	}
	for after := core.AfterOps(c.at.Seq); c.at.Seq < head.Seq; {
		var frame oplog.Frame
		if after == core.AfterOps(c.at.Seq) {
			if c.digested.IsZero() && c.allowance < 0 {
				return errBehind
			}
			frame = c.feed.frame(c, c.at.Seq, head.Seq)
		}
		if len(frame.Ops) == 0 {
			var err error
			if frame, after, err = c.page(ctx, after, head); err != nil {
				return err
			}
		}
		if err := c.recheck(ctx); err != nil {
			return err
		}
		if err := c.write(ctx, frame); err != nil {
			return err
		}
		c.sinceDigest, c.allowance = c.sinceDigest+len(frame.Ops), c.allowance-int64(len(frame.Ops))
		if !frame.More {
			c.at, after = frame.At, core.AfterOps(frame.At.Seq)
		}
	}
	return nil
}

// page reads the next frame from the store: whole commits, or else a part of a single one.
func (c *session) page(ctx context.Context, after core.OpCursor, head core.Position) (frame oplog.Frame, end core.OpCursor, _ error) {
	page, err := c.Meta.ListOps(ctx, c.id, after, pageOps)
	if err != nil {
		return frame, end, err
	}
	if len(page) == 0 || page[0].Seq > head.Seq {
		return frame, end, fmt.Errorf("the log of space %s has no op between commits %d and %d", c.id, after.Seq, head.Seq)
	}
	last := page[len(page)-1]
	whole := head.Seq // the last commit that does not go on beyond the page
	if last.Seq <= head.Seq {
		next, err := c.Meta.ListOps(ctx, c.id, last.Cursor(), 1)
		if err != nil {
			return frame, end, err
		}
		if whole = last.Seq; len(next) > 0 && next[0].Seq == last.Seq {
			whole--
		}
	}
	frame = oplog.Frame{Kind: oplog.Committed, At: head, More: whole < page[0].Seq}
	page = slices.DeleteFunc(page, func(op core.LoggedOp) bool { return !frame.More && op.Seq > whole })
	for _, op := range page {
		frame.Ops, end = append(frame.Ops, op.Data), op.Cursor()
	}
	if end.Seq < head.Seq {
		record, err := commitAt(ctx, c.Meta, c.id, end.Seq)
		if err != nil {
			return frame, end, err
		}
		frame.At = core.Position{Epoch: head.Epoch, Seq: record.Seq, Commit: record.ID, Time: record.Time}
	}
	return frame, end, nil
}

func commitAt(ctx context.Context, meta core.History, space core.SpaceID, seq int64) (core.CommitRecord, error) {
	records, err := meta.ListCommits(ctx, space, seq-1, 1)
	if err != nil {
		return core.CommitRecord{}, err
	}
	if len(records) == 0 || records[0].Seq != seq {
		return core.CommitRecord{}, fmt.Errorf("space %s has ops of commit %d, but not the commit", space, seq)
	}
	return records[0], nil
}
