package agent

import (
	"context"
	"slices"
)

const pausedByUser = "paused until `craft-cloud-agent resume`"

// Pause stops all transfers at once. It lasts until [Agent.Resume], across restarts.
func (a *Agent) Pause(ctx context.Context) error {
	if _, err := a.home.account(); err != nil {
		return err
	}
	return a.exclusively(ctx, func() error {
		err := writeDocument(a.home.path(pauseFile), thisFormat)
		if err == nil && a.shift != nil {
			a.log.Info(pausedByUser)
			a.haltAll(Paused)
		}
		return err
	})
}

// Resume ends a pause. An agent that is offline, or held up by a problem, tries again now.
func (a *Agent) Resume(ctx context.Context) error {
	if err := a.home.remove(pauseFile); err != nil || a.shift == nil {
		return err
	}
	if !slices.ContainsFunc(a.activities(), func(now Activity) bool { return now.State == Paused || now.State == Offline }) {
		return nil
	}
	return a.exclusively(ctx, func() error {
		a.log.Info("resumed")
		a.haltAll(Syncing)
		return nil
	})
}

func (a *Agent) haltAll(state State) {
	for _, d := range a.roster.all() {
		d.board.halt(state, nil)
	}
}
