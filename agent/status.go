package agent

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// State is what the agent is doing.
type State string

// The states.
const (
	Stopped State = "stopped" // no agent is running
	Idle    State = "idle"
	Syncing State = "syncing"
	Offline State = "offline" // something failed that may pass, and is being tried again
	Paused  State = "paused"  // by the user, or by a Problem
)

// Activity is what a running agent has to say.
type Activity struct {
	State State `json:"state"`
	// Error is the failure that made it offline, or ended the last sync.
	Error   string    `json:"error,omitempty"`
	Problem *Problem  `json:"problem,omitempty"`
	NextTry time.Time `json:"next_try,omitzero"`
	// Polling says why changes are found by polling, not by events.
	Polling string `json:"polling,omitempty"`
	// LastSynced is when it last finished all that there was to do.
	LastSynced time.Time `json:"last_synced,omitzero"`
	engine.Report
}

// Status is the answer to `status`.
type Status struct {
	// Safe means that all work on this disk is known to be on the server. Summary says that, or why not.
	Safe    bool   `json:"safe"`
	Summary string `json:"summary"`
	Activity
	Account
	Burst    *BurstAdvice     `json:"burst,omitempty"`
	Progress *engine.Progress `json:"progress,omitempty"`
	// OnHold means that the user has paused syncing, whether or not an agent is running.
	OnHold bool `json:"on_hold,omitzero"`
	// Warning says what is wrong with the settings, which will stop the next start.
	Warning string `json:"warning,omitempty"`
	// Limit is in bytes a second.
	Limit int64 `json:"limit,omitzero"`
}

// BurstAdvice is a burst of overwrites, with the commands that end it.
type BurstAdvice struct {
	engine.Burst
	Rewind  string `json:"rewind"`
	Dismiss string `json:"dismiss"`
}

// AdviseOn returns nil for no burst.
func AdviseOn(burst *engine.Burst) *BurstAdvice {
	if burst == nil {
		return nil
	}
	name := console.ShellWord(burst.Checkpoint)
	return &BurstAdvice{*burst, "craft-cloud-agent rewind --to " + name, "craft-cloud-agent checkpoint --delete " + name}
}

// freshPatience outlasts the time after which a loop counts as stalled.
const freshPatience = 2 * stalledAfter

// Status reports on the agent, whether or not one is running. It needs no network.
func (a *Agent) Status(ctx context.Context) (Status, error) {
	if now, _ := a.board.read(); a.shift != nil && now.State != Paused {
		patient, cancel := context.WithTimeout(ctx, freshPatience)
		defer cancel()
		if a.shift.ask(patient, Request{Do: doNothing, Glance: true}) == nil && now.Polling != "" {
			a.board.await(patient, func(now Activity) bool { return !now.Unseen })
		}
	}
	return a.LastStatus()
}

// LastStatus is the status as it was last posted.
func (a *Agent) LastStatus() (Status, error) {
	account, err := a.home.account()
	if err != nil && a.shift == nil {
		return Status{}, err
	}
	s := Status{Account: account.Account, OnHold: a.home.has(pauseFile)}
	if a.shift == nil {
		s.Activity = a.home.lastActivity(account)
	} else {
		s.Activity, _ = a.board.read()
	}
	if progress := a.board.progress(); progress != (engine.Progress{}) {
		s.Progress = &progress
	}
	if settings, err := a.home.settings(); err == nil {
		s.Limit = int64(settings.Limit)
	} else if s.Problem == nil {
		s.Warning = err.Error()
	}
	s.Burst = AdviseOn(s.Report.Burst)
	s.Safe, s.Summary = s.judge()
	return s, nil
}

// lastActivity is what can be told without asking an agent.
func (h Home) lastActivity(a account) Activity {
	last, readable := h.savedStatus()
	switch last.Unseen = true; {
	case !h.locked() || readable && last.State == Stopped:
		last.State, last.NextTry, last.Polling = Stopped, time.Time{}, ""
		if last.Problem != nil && last.Problem.aboutFolder() {
			last.Problem = nil
		}
		dir := folder(a.Folder)
		last.Problem = cmp.Or(h.diagnose(dir.checkApart(h)), h.diagnose(dir.check(a.marker())), last.Problem)
	case !readable:
		last.State = Syncing
		last.Error = fmt.Sprintf("the agent has not written its status; if this lasts, check that there is room in %s", h)
	}
	return last
}
