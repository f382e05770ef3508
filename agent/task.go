package agent

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/engine"
)

// How long a call waits for a running agent to finish what it has asked for.
const (
	briefPatience = 2 * time.Second
	longPatience  = 15 * time.Second
)

// task is what a call wants of the engine, around a sync. Either part may be nil.
type task struct {
	before, after engineWork
	patience      time.Duration
}

// Standing is how the folder stands after a call has had it synced.
type Standing struct {
	engine.Report
	// Behind is set if the sync has not finished, and says why: Syncing, Offline or Paused.
	Behind State `json:"behind,omitempty"`
}

// CatchUp syncs. An agent that is running is waited for, but not for long.
func (a *Agent) CatchUp(ctx context.Context) (Standing, error) {
	return a.carryOut(ctx, task{patience: longPatience})
}

func (a *Agent) carryOut(ctx context.Context, t task) (Standing, error) {
	if a.shift == nil {
		return a.carryOutAlone(ctx, t)
	}
	standing, err := a.askAndAwait(ctx, t.before, t.patience)
	if err == nil && t.after != nil {
		return a.askAndAwait(ctx, t.after, min(t.patience, briefPatience))
	}
	return standing, err
}

func (a *Agent) carryOutAlone(ctx context.Context, t task) (Standing, error) {
	before, kept := t.before, false
	if before != nil {
		t.before = func(ctx context.Context, e *engine.Engine) error {
			err := before(ctx, e)
			kept = err == nil
			return err
		}
	}
	out, err := a.sync(ctx, t)
	if err != nil && kept && t.after == nil && !NeedsPerson(err) && ctx.Err() == nil {
		a.log.Warn("cannot sync for now", "error", err)
		return Standing{out.Report, Offline}, nil
	}
	return Standing{Report: out.Report}, err
}

func (a *Agent) askAndAwait(ctx context.Context, work engineWork, patience time.Duration) (Standing, error) {
	if work == nil {
		work = doNothing
	}
	if err := a.shift.ask(ctx, Request{Do: work, Afresh: true}); err != nil {
		return Standing{}, a.home.explain(err)
	}
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	now := a.board.await(patient, func(now Activity) bool {
		retrying := now.State == Offline && !now.NextTry.After(time.Now())
		return now.State != Syncing && !retrying
	})
	switch {
	case now.State == Idle, now.State == Stopped && now.Error == "" && now.Problem == nil:
		return Standing{Report: now.Report}, nil
	case now.State == Stopped:
		return Standing{now.Report, Offline}, nil
	}
	return Standing{now.Report, now.State}, ctx.Err()
}

func doNothing(context.Context, *engine.Engine) error { return nil }
