package agent

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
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
func (a *Agent) Sync(ctx context.Context, approve string) (Outcome, error) {
	var t task
	var approved bool
	if approve != "" {
		t.after = func(_ context.Context, e *engine.Engine) error {
			approved = e.Approve(approve)
			return nil
		}
	}
	out, err := a.sync(ctx, t)
	out.Approved = approved
	return out, err
}

var errInterrupted = errors.New("another command has stopped this sync; nothing is lost")

func (a *Agent) sync(ctx context.Context, t task) (out Outcome, err error) {
	if _, err := a.home.account(); err != nil {
		return out, err
	}
	working, err := a.beginShift(ctx, false)
	if err != nil {
		return out, err
	}
	defer func() { working.shift.end(err) }()
	interrupted, err := working.shift.untilErrand(ctx, func(ctx context.Context) error {
		s, err := working.open(ctx, false)
		if err != nil {
			return err
		}
		err = s.sync(ctx, t, working.shift.requests)
		out = Outcome{Report: s.Report(), Tally: s.Tally()}
		a.board.amend(out.Report)
		if err = cmp.Or(err, s.close(ctx)); err == nil {
			a.board.synced(s.lookedAt)
		}
		return err
	})
	if interrupted {
		return out, errInterrupted
	}
	return out, a.home.explain(err)
}

const (
	longSync  = 5 * time.Second
	mostLooks = 3 // so that it ends while somebody keeps working
)

func (s *session) sync(ctx context.Context, t task, requests <-chan Request) error {
	s.lookedAt = time.Now()
	offline := s.probe(ctx)
	if t.before != nil && !NeedsPerson(offline) {
		if offline == nil {
			offline = s.CatchUp(ctx)
		}
		if err := t.before(ctx, s.Engine); err != nil {
			return cmp.Or(offline, err) // the server may know better
		}
	}
	if offline != nil {
		return offline
	}
	serve := func(request Request) {
		if request.Afresh {
			s.Notice(core.Hint{Kind: core.HintLost})
			s.Inquire()
		}
		err := request.Do(ctx, s.Engine)
		s.board.amend(s.Report())
		request.Answer <- err
	}
	err := settle(ctx, s.Engine, requests, serve)
	// Nothing tells a one-off sync of work that is done during a long transfer.
	for before, looks := (engine.Tally{}), 1; err == nil && s.Tally() != before && time.Since(s.lookedAt) > longSync && looks < mostLooks; looks++ {
		before, s.lookedAt = s.Tally(), time.Now()
		s.Notice(core.Hint{Kind: core.HintLost})
		s.Inquire()
		err = settle(ctx, s.Engine, requests, serve)
	}
	if err != nil || t.after == nil {
		return err
	}
	if err := t.after(ctx, s.Engine); err != nil {
		return err
	}
	return settle(ctx, s.Engine, requests, serve)
}

// Settle runs rounds until the engine has nothing left to do.
func Settle(ctx context.Context, e *engine.Engine) error { return settle(ctx, e, nil, nil) }

func settle(ctx context.Context, e *engine.Engine, requests <-chan Request, serve func(Request)) error {
	for {
		if err := e.Round(ctx); err != nil || !e.Busy() {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-e.Wake():
		case <-at(e.Due()):
		case request := <-requests:
			serve(request)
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
