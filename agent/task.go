package agent

import (
	"cmp"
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

// CatchUp syncs every space, and tells how the first stands. It is behind if any is.
// An agent that is running is waited for, but not for long.
func (a *Agent) CatchUp(ctx context.Context) (first Standing, err error) {
	spaces, err := a.home.spaces()
	for i, s := range spaces {
		w, failure := a.workerFor(s)
		if failure != nil {
			return first, failure
		}
		standing, failure := w.catchUp(ctx)
		if i == 0 {
			first = standing
		}
		first.Behind, err = cmp.Or(first.Behind, standing.Behind), cmp.Or(err, failure)
	}
	return first, err
}

func (w *worker) catchUp(ctx context.Context) (Standing, error) {
	return w.carryOut(ctx, task{patience: longPatience})
}

func (w *worker) carryOut(ctx context.Context, t task) (Standing, error) {
	if w.shift == nil {
		return w.carryOutAlone(ctx, t)
	}
	standing, err := w.askAndAwait(ctx, t.before, t.patience)
	if err == nil && t.after != nil {
		return w.askAndAwait(ctx, t.after, min(t.patience, briefPatience))
	}
	return standing, err
}

func (w *worker) carryOutAlone(ctx context.Context, t task) (Standing, error) {
	before, kept := t.before, false
	if before != nil {
		t.before = func(ctx context.Context, e *engine.Engine) error {
			err := before(ctx, e)
			kept = err == nil
			return err
		}
	}
	outcomes, err := w.sync(ctx, func(s space) bool { return s == w.space }, func(*Outcome) task { return t })
	if err != nil {
		return Standing{}, err
	}
	out, err := outcomes[0], outcomes[0].Err
	if err != nil && kept && t.after == nil && !NeedsPerson(err) && ctx.Err() == nil {
		w.log.Warn("cannot sync for now", "error", err)
		return Standing{out.Report, Offline}, nil
	}
	return Standing{Report: out.Report}, err
}

func (w *worker) askAndAwait(ctx context.Context, work engineWork, patience time.Duration) (Standing, error) {
	if work == nil {
		work = doNothing
	}
	w.flush(ctx, min(patience, hearPatience))
	if err := w.ask(ctx, Request{Do: work, Afresh: true}); err != nil {
		return Standing{}, w.space.explain(err)
	}
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	now := w.board.await(patient, func(now Activity) bool {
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
