package agent

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
)

// worker is the agent as it deals with one space.
type worker struct {
	*Agent
	*desk
	log hclog.Logger
}

func (a *Agent) workerAt(d *desk) *worker { return &worker{a, d, d.space.logger(a.log)} }

// workerOf returns the worker of a synced space, or of the first for no name.
func (a *Agent) workerOf(name string) (*worker, error) {
	s, err := a.home.space(name)
	if err != nil {
		return nil, err
	}
	return a.workerFor(s)
}

// locate returns the worker for a path, as [Home.Locate] reads it.
func (a *Agent) locate(typed string) (*worker, core.Path, error) {
	s, path, err := a.home.locate(typed)
	if err != nil {
		return nil, "", err
	}
	w, err := a.workerFor(s)
	return w, path, err
}

func (a *Agent) workerFor(s space) (*worker, error) {
	if a.shift == nil {
		if _, err := a.muster(); err != nil {
			return nil, err
		}
	}
	d := deskOf(s, a.roster.all())
	if d == nil {
		return nil, ErrStopping // the spaces are just being changed
	}
	return a.workerAt(d), nil
}

// muster brings the roster into line with the account.
func (a *Agent) muster() ([]*desk, error) {
	spaces, err := a.home.spaces()
	return a.roster.seat(spaces), err
}

// engineWork runs on the goroutine that has the engine.
type engineWork = func(context.Context, *engine.Engine) error

// withEngine hands work to the engine that is running, or else opens one for it.
func (w *worker) withEngine(ctx context.Context, work engineWork) error {
	if w.shift != nil {
		return w.space.explain(w.ask(ctx, Request{Do: work}))
	}
	return w.exclusively(ctx, func() error {
		w.board.begin(Stopped)
		return w.briefly(ctx, work)
	})
}

// briefly opens the engine for one piece of work, and syncs nothing. The caller holds the lock.
func (w *worker) briefly(ctx context.Context, work engineWork) error {
	s, err := w.open(ctx, toAsk)
	if err != nil {
		return w.space.explain(err)
	}
	if err = s.hearIfOnline(ctx); err == nil {
		err = work(ctx, s.Engine)
		w.board.amend(s.Report())
	}
	return w.space.explain(cmp.Or(err, s.close(ctx)))
}

// ask waits for the answer once the request is taken, so that its work never outlives the call.
func (w *worker) ask(ctx context.Context, request Request) error {
	answer := make(chan error, 1)
	request.Answer = answer
	select {
	case w.requests <- request:
	case <-w.closed:
		return ErrStopping
	case <-w.shift.over:
		return ErrStopping
	case <-ctx.Done():
		return ctx.Err()
	}
	err := <-answer
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return errors.New("the agent was stopped or paused in the middle of that; nothing is lost, so try again")
	}
	return err
}

// lastReport is the one that was last posted, by this process or another.
func (w *worker) lastReport() engine.Report { return w.condition(w.space, false).Report }
