package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/engine"
)

// Outcome is what a one-off sync did and left.
type Outcome struct {
	engine.Report
	engine.Tally
	Approved bool
}

// Sync works until there is nothing left to do. If the set of deletions named
// approve then waits, it lets them go.
func (h Home) Sync(ctx context.Context, approve string, log hclog.Logger) (out Outcome, err error) {
	a, err := h.account()
	if err != nil {
		return out, err
	}
	lock, err := h.lock(ctx)
	if err != nil {
		return out, err
	}
	defer lock.Close()
	status := h.newStatusWriter(log)
	defer func() {
		err = h.explain(err)
		status.end(Stopped, err, time.Time{})
	}()

	s, err := h.open(ctx, a, false, log)
	if err != nil {
		return out, err
	}
	if err = s.probe(ctx); err == nil {
		err = Settle(ctx, s.Engine)
	}
	if err == nil && approve != "" && s.Approve(approve) {
		out.Approved, err = true, Settle(ctx, s.Engine)
	}
	out.Report, out.Tally = s.Report(), s.Tally()
	done := Activity{State: Syncing, Report: out.Report}
	if err = cmp.Or(err, s.close(ctx)); err == nil {
		done.LastSynced = time.Now()
		_ = h.noteShown(out.PendingDeletes) // on a full disk they can still be approved by name
	}
	status.write(done)
	return out, err
}

// Settle runs rounds until the engine has nothing left to do.
func Settle(ctx context.Context, e *engine.Engine) error {
	for {
		if err := e.Round(ctx); err != nil || !e.Busy() {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-e.Wake():
		case <-at(e.Due()):
		}
	}
}

// at returns a channel that is ready at the given time, or never if that is zero.
func at(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(time.Until(t))
}
