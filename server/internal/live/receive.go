package live

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// receive takes the client's frames one at a time, and returns why the session must end.
func (c *session) receive(ctx context.Context) error {
	for {
		frame, err := c.read(ctx, silenceLimit)
		if err != nil {
			return err
		}
		var answer oplog.Frame
		switch frame.Kind {
		case oplog.Push:
			answer, err = c.push(ctx, frame)
		case oplog.Ping:
			answer.Kind = oplog.Pong
		case oplog.AskDigest:
			answer.Kind = oplog.Digested
		case oplog.Pong:
		case oplog.Bye:
			err = errClientLeft
		default:
			err = refuse(oplog.ReasonInvalid, core.OpID{}, "a client cannot send a frame of kind %d here", frame.Kind)
		}
		if err != nil {
			return err
		}
		if answer.Kind == 0 {
			continue
		}
		select {
		case c.answers <- answer:
			c.wake()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// push has no answer for ops that it commits, since forwarding brings those back.
func (c *session) push(ctx context.Context, frame oplog.Frame) (answer oplog.Frame, _ error) {
	caller, err := c.current(ctx)
	if err != nil {
		return answer, err
	}
	j := &job{by: caller, sender: c, blobs: frame.Blobs}
	if j.ops, err = decodeOps(frame.Ops); err == nil {
		j.barred = c.vet(ctx, j)
		err = c.submit(ctx, j)
	}
	switch {
	case err != nil:
		answer = c.explain(ctx, oplog.Refused, err)
		if answer.Op.IsZero() && answer.Reason != oplog.ReasonUnavailable {
			answer.Op = j.firstFresh
		}
	case j.firstFresh.IsZero():
		answer.Kind = oplog.Committed
	}
	return answer, nil
}

func decodeOps(encoded [][]byte) (ops []oplog.Op, err error) {
	ops = make([]oplog.Op, len(encoded))
	for i, data := range encoded {
		if ops[i], err = oplog.Decode(data); err != nil {
			return nil, refuse(oplog.ReasonInvalid, core.OpID{}, "op %d of the push: %v", i, err)
		}
	}
	return ops, nil
}

// vet does what needs no state, so that the other writers do not wait for it.
func (c *session) vet(ctx context.Context, j *job) error {
	if !j.by.Scope.Allows(core.ScopeWrite) {
		return refuse(oplog.ReasonReadOnly, core.OpID{}, "this credential may only read the space for now; ask the server's admin")
	}
	if err := c.storeInline(ctx, j.blobs); err != nil {
		return err
	}
	return checkWeaves(j.ops, newTexts(ctx, c.Blobs, c.id, j.blobs...))
}
