package agent

import (
	"context"
	"os"
	"time"

	"github.com/craft-cloud/craft-cloud/engine"
)

const (
	// loopPatience is how long a command waits for a running agent.
	loopPatience = 15 * time.Second
	// loopNotices is how long that agent may take to say that it has seen a save.
	loopNotices = 2 * publishAfter
	statusCheck = 50 * time.Millisecond
)

// Standing is how the folder stands after a command has had it synced.
type Standing struct {
	engine.Report
	// Behind means that a running agent has not finished yet.
	Behind bool
}

// SendWork gets what is unsynced here into the server's history.
func (p *Past) SendWork(ctx context.Context) (Standing, error) {
	if p.home.Running() {
		notices := loopNotices
		if saved, _ := p.home.savedStatus(); saved.Polling != "" {
			settings, _ := p.home.settings()
			notices = min(notices+settings.PollInterval, loopPatience)
		}
		if err := sleep(ctx, notices); err != nil {
			return Standing{}, err
		}
	}
	return p.Receive(ctx, 0)
}

// SendDeletions approves a set of deletions that wait, and gets them into the server's history.
func (p *Past) SendDeletions(ctx context.Context, set string) (Standing, error) {
	if !p.home.Running() {
		outcome, err := p.home.Sync(ctx, set, p.log)
		return Standing{Report: outcome.Report}, err
	}
	if _, err := p.home.Approve(set); err != nil {
		return Standing{}, err
	}
	return p.Receive(ctx, 0)
}

// Receive brings the folder up to the commit numbered seq. It syncs, or else waits briefly for the running agent.
func (p *Past) Receive(ctx context.Context, seq int64) (Standing, error) {
	deadline := time.Now().Add(loopPatience)
	for {
		if standing, running, err := p.home.awaitLoop(ctx, seq, deadline); running {
			return standing, err
		}
		// Another agent may be just starting, or in a sync of its own.
		outcome, err := p.home.Sync(ctx, "", p.log)
		if problem := p.home.diagnose(err); problem == nil || problem.Code != CodeBusy || time.Now().After(deadline) {
			return Standing{Report: outcome.Report}, err
		}
	}
}

// awaitLoop waits for as long as an agent is running and has not caught up, or until the deadline.
func (h Home) awaitLoop(ctx context.Context, seq int64, deadline time.Time) (_ Standing, running bool, _ error) {
	for staleUntil := (time.Time{}); h.Running(); {
		saved, _ := h.savedStatus()
		arrived := saved.State == Idle && saved.Seen >= seq
		if arrived && saved.PendingDeletes == nil {
			h.takeRewound(saved.Seen) // none of its deletions had to wait
		} else if h.has(rewoundFile) || h.has(approvalFile) {
			staleUntil = time.Now().Add(loopNotices) // the agent is about to let them go
		}
		arrived = arrived && (saved.PendingDeletes == nil || time.Now().After(staleUntil))
		if arrived || saved.State == Paused || time.Now().After(deadline) {
			status, err := h.Status()
			return Standing{status.Report, !arrived}, true, err
		}
		if err := sleep(ctx, statusCheck); err != nil {
			return Standing{}, true, err
		}
	}
	return Standing{}, false, nil
}

func (h Home) has(file string) bool {
	_, err := os.Stat(h.path(file))
	return err == nil
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}
