package live

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

func (c *session) greet(ctx context.Context) (err error) {
	hello, err := c.read(ctx, helloTimeout)
	if err != nil {
		return err
	}
	if hello.Kind != oplog.Hello {
		return refuse(oplog.ReasonInvalid, core.OpID{}, "a session begins with Hello")
	}
	if c.caller, err = c.current(ctx); err != nil {
		return err
	}
	c.at, c.checked, c.pinged = hello.At, time.Now(), time.Now()
	var head core.Position
	if err := c.atHead(ctx, func() { head, c.restarts = c.feed.position() }); err != nil {
		return err
	}
	if err := cmp.Or(c.checkHistory(ctx, head), c.checkReplica(ctx, hello.Replica)); err != nil {
		return err
	}
	if c.allowance = baseEvery + c.caller.Space.Tally.Files; head.Seq-c.at.Seq > c.allowance {
		return errBehind
	}
	return c.welcome(ctx, head)
}

var errBehind = refuse(oplog.ReasonBehind, core.OpID{}, "so much has happened since this replica was here that a new base is less to fetch")

func (c *session) welcome(ctx context.Context, head core.Position) error {
	return c.write(ctx, oplog.Frame{Kind: oplog.Welcome, At: head, Scope: c.caller.Scope, Merges: MergesOf(c.caller.Space)})
}

// checkHistory makes sure that the client's commit is one of those that lead to the head.
func (c *session) checkHistory(ctx context.Context, head core.Position) (err error) {
	found := core.Position{Epoch: head.Epoch}
	switch {
	case c.at.Seq == head.Seq:
		found = head
	case c.at.Seq > 0 && c.at.Seq < head.Seq:
		if found, err = c.Meta.FindCommit(ctx, c.id, c.at.Commit); err != nil && !errors.Is(err, core.ErrNotFound) {
			return err
		}
	}
	if err != nil || !samePosition(found, c.at) {
		return refuse(oplog.ReasonDiverged, core.OpID{}, "the server has no commit %s in that epoch, so it was restored from an older copy; fetch a base and reconcile", c.at.Commit)
	}
	return nil
}

// checkReplica lets a client that will only read go without one.
func (c *session) checkReplica(ctx context.Context, id core.ReplicaID) error {
	if id.IsZero() {
		return nil
	}
	found, err := c.Meta.Replicas(ctx, c.id, []core.ReplicaID{id})
	if err != nil {
		return err
	}
	var owner core.UserID
	if len(found) > 0 {
		owner = found[0].User
	}
	return checkOwner(owner, c.caller, core.OpID{Replica: id})
}
