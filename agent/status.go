package agent

import (
	"cmp"
	"context"
	"fmt"
	"sync"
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
	Replication
	engine.Report
}

// Condition is how one space stands.
type Condition struct {
	// Safe means that all work on this disk is known to be on the server. Summary says that, or why not.
	Safe    bool   `json:"safe"`
	Summary string `json:"summary"`
	Activity
	Burst    *BurstAdvice     `json:"burst,omitempty"`
	Progress *engine.Progress `json:"progress,omitempty"`
}

// SpaceStatus is one space's part of a [Status].
type SpaceStatus struct {
	Space
	Condition
}

// Status is the answer to `status`. Its own condition and folder are the first space's,
// except that Safe and Summary cover them all.
type Status struct {
	Condition
	Account
	Spaces []SpaceStatus `json:"spaces"`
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
func (h Home) AdviseOn(in Space, burst *engine.Burst) *BurstAdvice {
	if burst == nil {
		return nil
	}
	name := console.ShellWord(burst.Checkpoint) + h.Flag(in)
	return &BurstAdvice{*burst, "craft-cloud-agent rewind --to " + name, "craft-cloud-agent checkpoint --delete " + name}
}

// Flag is the end of a command that makes it about a space. It is empty if that is the only one.
func (h Home) Flag(in Space) string {
	if all, _ := h.spaces(); len(all) < 2 {
		return ""
	}
	return " --space " + console.ShellWord(in.Name)
}

// freshPatience outlasts the time after which a loop counts as stalled.
const freshPatience = 2 * stalledAfter

// Status reports on the agent, whether or not one is running. It needs no network.
func (a *Agent) Status(ctx context.Context) (Status, error) {
	if a.shift != nil {
		var glancing sync.WaitGroup
		for _, d := range a.roster.all() {
			glancing.Go(func() { a.workerAt(d).glance(ctx) })
		}
		glancing.Wait()
	}
	return a.LastStatus()
}

// glance has a running engine post what it knows now.
func (w *worker) glance(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, freshPatience)
	defer cancel()
	now := w.board.read()
	if now.State != Paused && now.State != Stopped && w.ask(ctx, Request{Do: doNothing, Glance: true}) == nil && now.Polling != "" {
		w.board.await(ctx, func(now Activity) bool { return !now.Unseen })
	}
}

// LastStatus is the status as it was last posted.
func (a *Agent) LastStatus() (Status, error) {
	account, err := a.home.account()
	if err != nil && a.shift == nil {
		return Status{}, err
	}
	s := Status{Account: account.Account, Spaces: []SpaceStatus{}, OnHold: a.home.has(pauseFile)}
	spaces, idleness := a.home.spaces()
	for _, one := range spaces {
		s.Spaces = append(s.Spaces, SpaceStatus{one.Space, a.condition(one, s.OnHold)})
	}
	if len(spaces) > 0 {
		s.Condition, s.Folder = s.Spaces[0].Condition, spaces[0].Folder
		s.Safe, s.Summary = judgeAll(s.Spaces, s.OnHold)
	} else {
		s.Condition = a.withoutSpaces(idleness)
	}
	if settings, err := a.home.settings(); err == nil {
		s.Limit = int64(settings.Limit)
	} else if s.Problem == nil {
		s.Warning = err.Error()
	}
	return s, nil
}

func (a *Agent) withoutSpaces(cause error) Condition {
	c := Condition{Summary: "Not safe: nothing syncs until this machine is signed in.", Activity: noActivity()}
	if c.Problem = (space{}).diagnose(cause); codeOf(cause) == CodeNothingToSync {
		c.Summary = "Not safe: nothing syncs until a space is added."
	}
	if a.shift != nil {
		c.State = Paused
	}
	return c
}

func (a *Agent) condition(s space, onHold bool) (c Condition) {
	if d := deskOf(s, a.roster.all()); a.shift == nil || d == nil {
		c.Activity = s.lastActivity()
	} else {
		c.Activity = d.board.read()
		if progress := d.board.progress(); progress != (engine.Progress{}) {
			c.Progress = &progress
		}
	}
	c.Burst = a.home.AdviseOn(s.Space, c.Report.Burst)
	grade, summary := c.judge(onHold)
	c.Safe, c.Summary = grade >= safeWithRemark, summary
	return c
}

// lastActivity is what can be told without asking an agent.
func (s space) lastActivity() Activity {
	h := s.home
	last, readable := s.savedStatus()
	switch last.Unseen = true; {
	case !h.locked() || readable && last.State == Stopped:
		last.State, last.NextTry, last.Polling = Stopped, time.Time{}, ""
		if last.Problem != nil && last.Problem.aboutFolder() {
			last.Problem = nil
		}
		last.Problem = cmp.Or(s.diagnose(s.folder().checkApart(h)), s.diagnose(s.checkFolder()), last.Problem)
	case !readable:
		last.State = Syncing
		last.Error = fmt.Sprintf("the agent has not written its status; if this lasts, check that there is room in %s", h)
	}
	return last
}
