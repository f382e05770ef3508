package agent

import (
	"context"
	"errors"
	"sync"
	"time"
)

// shift is the time for which one process runs or syncs.
type shift struct {
	requests chan Request
	errands  chan func()
	over     chan struct{}
	// end records why it ended, and lets go of the home.
	end func(cause error)
}

// beginShift returns the agent as it is while at work.
func (a *Agent) beginShift(ctx context.Context, lasting bool) (*Agent, error) {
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
	working.shift = &shift{requests: make(chan Request), errands: make(chan func()), over: make(chan struct{})}
	a.board.begin(Syncing)
	withdraw := working.offerControl(lasting)
	working.shift.end = func(cause error) {
		a.board.halt(Stopped, cause)
		close(working.shift.over)
		withdraw()
		_ = lock.Close() // so does the end of the process
	}
	return &working, nil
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

// ask waits for the answer once the request is taken, so that its work never outlives the call.
func (s *shift) ask(ctx context.Context, request Request) error {
	answer := make(chan error, 1)
	request.Answer = answer
	err := handOver(ctx, s, s.requests, request, answer)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return errors.New("the agent was stopped or paused in the middle of that; nothing is lost, so try again")
	}
	return err
}

func (s *shift) interrupt(ctx context.Context, errand func() error) error {
	answer := make(chan error, 1)
	return handOver(ctx, s, s.errands, func() { answer <- errand() }, answer)
}

func handOver[Work Request | func()](ctx context.Context, s *shift, to chan<- Work, work Work, answer <-chan error) error {
	select {
	case to <- work:
		return <-answer
	case <-s.over:
		return ErrStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}

// untilErrand runs a session. An errand ends it, and is then run.
func (s *shift) untilErrand(ctx context.Context, session func(context.Context) error) (interrupted bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error)
	go func() { ended <- session(ctx) }()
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
