package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// Outcome is what a one-off sync did and left in one space.
type Outcome struct {
	Space Space
	engine.Report
	engine.Tally
	Approved bool
	// Belated counts the changes that an earlier run had left in the outbox, and this one has sent.
	Belated int
	// Err is why it did not finish.
	Err error
}

// Sync works on every space until there is nothing left to do. If a set of deletions
// that is named in approve then waits, it lets them go.
func (a *Agent) Sync(ctx context.Context, approve []string) ([]Outcome, error) {
	return a.sync(ctx, everySpace, func(out *Outcome) (t task) {
		if len(approve) > 0 {
			t.after = func(_ context.Context, e *engine.Engine) error {
				out.Approved = slices.ContainsFunc(approve, e.Approve)
				return nil
			}
		}
		return t
	})
}

var errInterrupted = errors.New("another command has stopped this sync; nothing is lost")

// sync returns an outcome for each space that is meant, of which there is at least one.
func (a *Agent) sync(ctx context.Context, meant func(space) bool, taskFor func(*Outcome) task) ([]Outcome, error) {
	if _, err := a.home.spaces(); err != nil {
		return nil, err
	}
	working, err := a.beginShift(ctx, false, meant)
	if err != nil {
		return nil, err
	}
	defer working.shift.end()
	desks := slices.DeleteFunc(slices.Clone(a.roster.all()), func(d *desk) bool { return !meant(d.space) })
	outcomes := make([]Outcome, len(desks))
	interrupted, _ := working.shift.untilErrand(ctx, func(ctx context.Context) error {
		var syncing sync.WaitGroup
		for i, d := range desks {
			syncing.Go(func() { working.workerAt(d).syncOnce(ctx, taskFor(&outcomes[i]), &outcomes[i]) })
		}
		syncing.Wait()
		return nil
	})
	if interrupted || len(desks) == 0 {
		for _, d := range desks {
			d.haltedBy = errInterrupted
		}
		return nil, errInterrupted
	}
	return outcomes, nil
}

func (w *worker) syncOnce(ctx context.Context, t task, out *Outcome) {
	s, err := w.open(ctx, toSync)
	if err == nil {
		err = s.sync(ctx, t, w.requests)
		w.board.amend(s.Report())
		out.Report, out.Tally = w.board.read().Report, s.Tally()
		if out.Unseen = s.Report().Unseen; s.replica != nil {
			out.Belated = s.replica.Status().Belated
		}
		if err = cmp.Or(err, s.close(ctx)); err == nil {
			w.board.synced(s.lookedAt)
		}
	}
	out.Space, out.Err = w.space.Space, w.space.explain(err)
	if outbox := w.board.read().Outbox; err != nil && outbox > 0 && !NeedsPerson(err) {
		out.Err = fmt.Errorf("%w. The outbox keeps %s for the next sync", out.Err, english.Plural(outbox, "change", ""))
	}
	w.board.halt(Stopped, out.Err)
}

const (
	longSync  = 5 * time.Second
	mostLooks = 3 // so that it ends while somebody keeps working
)

func (s *session) sync(ctx context.Context, t task, requests <-chan Request) error {
	s.lookedAt = time.Now()
	offline := s.waitingOut(ctx, func() error { return s.probe(ctx) })
	if t.before != nil && !NeedsPerson(offline) {
		if offline == nil {
			offline = s.waitingOut(ctx, func() error { return s.CatchUp(ctx) })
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
	settleAll := func() error {
		work := func() error { return settle(ctx, s.Engine, requests, serve) }
		return s.waitingOut(ctx, func() error {
			if s.replica == nil {
				return work()
			}
			return deliver(ctx, s.Engine, s.replica, work)
		})
	}
	err := settleAll()
	// Nothing tells a one-off sync of work that is done during a long transfer.
	for before, looks := (engine.Tally{}), 1; err == nil && s.Tally() != before && time.Since(s.lookedAt) > longSync && looks < mostLooks; looks++ {
		before, s.lookedAt = s.Tally(), time.Now()
		s.Notice(core.Hint{Kind: core.HintLost})
		s.Inquire()
		err = settleAll()
	}
	if err != nil || t.after == nil {
		return err
	}
	if err := t.after(ctx, s.Engine); err != nil {
		return err
	}
	return settleAll()
}

// Settle runs rounds until the engine has nothing left to do.
func Settle(ctx context.Context, e *engine.Engine) error { return settle(ctx, e, nil, nil) }

// deliver settles after each flush too, since that may bring news, or hand changes back.
func deliver(ctx context.Context, e *engine.Engine, r *replica.Replica, settle func() error) error {
	if err := settle(); err != nil {
		return err
	}
	for {
		if err := r.Flush(ctx); err != nil {
			return err
		}
		sent := e.Tally().Sent
		e.Inquire()
		if err := settle(); err != nil || e.Tally().Sent == sent && r.Status().Outbox == 0 {
			return err
		}
	}
}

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

// busyPatience is how long a one-off sync waits for a server that keeps putting it off.
const busyPatience = 20 * time.Second

// waitingOut repeats work while the server says when to try again, and either that is soon or files get through.
func (s *session) waitingOut(ctx context.Context, work func() error) error {
	var giveUp time.Time
	for done := s.Tally(); ; done = s.Tally() {
		err := work()
		refusal, refused := errors.AsType[*api.Error](err)
		if !refused || refusal.RetryAfter <= 0 {
			return err
		}
		if giveUp.IsZero() || s.Tally() != done {
			giveUp = time.Now().Add(busyPatience)
		}
		if time.Until(giveUp) < refusal.RetryAfter {
			return err
		}
		s.Log.Info("waiting as the server asks", "for", refusal.RetryAfter, "reason", refusal.Message)
		select {
		case <-time.After(refusal.RetryAfter):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
