package collect

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// The daily lease says that no run is due. A run holds it for a short term, and extends it
// to a day only once it has succeeded, so a failure or a kill is made good within the hour.
const (
	dailyLease = "gc/daily"
	period     = 24 * time.Hour
	term       = 30 * time.Minute
	firstLook  = 5 * time.Minute
	lookEvery  = 10 * time.Minute
)

// Daily calls run once a day, among all the processes that share the store, until ctx ends.
// It tells failed of each error.
func Daily(ctx context.Context, leases core.Upkeep, run func(context.Context) error, failed func(error)) {
	for wait := firstLook; sleep(ctx, wait); wait = lookEvery {
		if err := runIfDue(ctx, leases, run); err != nil && ctx.Err() == nil {
			failed(err)
		}
	}
}

func runIfDue(ctx context.Context, leases core.Upkeep, run func(context.Context) error) error {
	began := time.Now()
	held, err := leases.Leases(ctx, began)
	if err != nil {
		return err
	}
	t := turn{leases: leases}
	for _, lease := range held {
		if lease.Name != dailyLease {
			continue
		}
		// One that lasts much longer was set by a wrong clock.
		if t.expires = lease.Expires; t.expires.Sub(began) < 2*period {
			return nil
		}
	}
	if err := t.holdUntil(ctx, began.Add(term)); errors.Is(err, core.ErrStale) {
		return nil
	} else if err != nil {
		return err
	}
	if err := t.during(ctx, run); err != nil {
		return err
	}
	if err := t.holdUntil(ctx, began.Add(period)); !errors.Is(err, core.ErrStale) {
		return err
	}
	return nil
}

// turn is one process's hold on the daily lease. Losing it does no harm, as runs may overlap.
type turn struct {
	leases  core.Upkeep
	expires time.Time
}

func (t *turn) holdUntil(ctx context.Context, until time.Time) error {
	until, now := until.Truncate(time.Microsecond), time.Now()
	if !t.expires.After(now) {
		t.expires = time.Time{}
	}
	err := t.leases.SetLease(ctx, core.Lease{Name: dailyLease, Expires: until}, t.expires, now)
	if err == nil {
		t.expires = until
	}
	return err
}

func (t *turn) during(ctx context.Context, run func(context.Context) error) error {
	running, stop := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	defer renewer.Wait()
	defer stop()
	renewer.Go(func() {
		for sleep(running, lookEvery) {
			_ = t.holdUntil(ctx, time.Now().Add(term)) // The next try may still be in time.
		}
	})
	return run(ctx)
}
