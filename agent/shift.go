package agent

import (
	"context"
	"sync"
	"time"
)

// shift is the time for which one process runs or syncs.
type shift struct {
	errands chan func()
	over    chan struct{}
	// end records why each space stopped, and lets go of the home.
	end func()
}

// beginShift returns the agent as it is while at work on the spaces that it is meant for.
func (a *Agent) beginShift(ctx context.Context, lasting bool, meant func(space) bool) (*Agent, error) {
	lock, err := a.home.lock(ctx)
	for told := false; lasting && codeOf(err) == CodeBusy && ctx.Err() == nil; told = true {
		if other, atWork := a.home.Endpoint(); atWork && other.Lasting || !atWork && !told {
			break
		}
		if !told {
			a.log.Info("waiting for another command to finish its sync")
		}
		lock, err = a.home.lock(ctx)
	}
	if err != nil {
		return nil, err
	}
	working := *a
	working.shift = &shift{errands: make(chan func()), over: make(chan struct{})}
	a.beginBoards(meant)
	withdraw := working.offerControl(lasting)
	working.shift.end = func() {
		for _, d := range a.roster.all() {
			if d.board.read().State != Stopped {
				d.board.halt(Stopped, d.haltedBy)
			}
		}
		close(working.shift.over)
		withdraw()
		_ = lock.Close() // so does the end of the process
	}
	return &working, nil
}

func everySpace(space) bool { return true }

// beginBoards musters the spaces, and posts which of them are about to sync.
func (a *Agent) beginBoards(syncing func(space) bool) {
	desks, _ := a.muster() // whoever goes on to sync meets the same failure
	for _, d := range desks {
		if syncing(d.space) {
			d.board.begin(Syncing)
		} else {
			d.board.begin(Stopped)
		}
	}
}

// offerControl serves the control API if it can. Syncing goes on without.
func (a *Agent) offerControl(lasting bool) (withdraw func()) {
	endpoint, server, err := a.listen(a)
	if err != nil {
		a.log.Warn("other commands cannot reach this agent", "error", err)
		return func() {}
	}
	endpoint.Lasting = lasting
	var announcing sync.WaitGroup
	if err := a.home.announce(endpoint); err != nil {
		a.log.Warn("other commands cannot reach this agent until it can write to its data folder", "error", err)
		announcing.Go(func() {
			for a.home.announce(endpoint) != nil {
				select {
				case <-a.shift.over:
					return
				case <-time.After(firstRetry):
				}
			}
		})
	}
	return func() {
		announcing.Wait()
		_ = a.home.remove(controlFile) // whoever takes the lock next does too
		_ = server.Close()
	}
}

func (s *shift) interrupt(ctx context.Context, errand func() error) error {
	answer := make(chan error, 1)
	select {
	case s.errands <- func() { answer <- errand() }:
		return <-answer
	case <-s.over:
		return ErrStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}

// untilErrand runs the spaces' sessions. An errand ends them, and is then run.
func (s *shift) untilErrand(ctx context.Context, sessions func(context.Context) error) (interrupted bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error)
	go func() { ended <- sessions(ctx) }()
	select {
	case err := <-ended:
		return false, err
	case errand := <-s.errands:
		cancel()
		<-ended // stopping at any instant is safe
		errand()
		return true, nil
	}
}
