package agent

import (
	"errors"
	"io/fs"
	"reflect"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/engine"
)

// State is what the agent is doing.
type State string

// The states.
const (
	Stopped State = "stopped" // no agent is running
	Idle    State = "idle"
	Syncing State = "syncing"
	Offline State = "offline" // something failed that may pass, and is being tried again
	Paused  State = "paused"  // by a Problem
)

// Activity is what a running agent has to say.
type Activity struct {
	State State `json:"state"`
	// Error is the failure that made it offline, or ended the last sync.
	Error   string    `json:"error,omitempty"`
	Problem *Problem  `json:"problem,omitempty"`
	NextTry time.Time `json:"next_try,omitzero"`
	// NotWatching says why changes are only found by scanning every minute.
	NotWatching string `json:"not_watching,omitempty"`
	// LastSynced is when it last finished all that there was to do.
	LastSynced time.Time `json:"last_synced,omitzero"`
	engine.Report
}

// Status is the answer to `status`.
type Status struct {
	Activity
	Account
}

type savedStatus struct {
	header
	Activity
}

// Status reports on the agent, whether or not one is running. The deletions that
// it lists count as shown.
func (h Home) Status() (Status, error) {
	a, err := h.account()
	if err != nil {
		return Status{}, err
	}
	status := Status{h.lastActivity(), a.Account}
	if !h.locked() {
		status.State, status.NextTry, status.NotWatching = Stopped, time.Time{}, ""
		if status.Problem != nil && status.Problem.aboutFolder() {
			status.Problem = nil
		}
		if problem := h.diagnose(folder(a.Folder).check(a.marker())); problem != nil {
			status.Problem = problem
		}
	}
	return status, h.noteShown(status.PendingDeletes)
}

// lastActivity is empty if the file cannot be read, since the next sync writes it anew.
func (h Home) lastActivity() Activity {
	saved, err := readDocument[savedStatus](h.path(statusFile), "")
	if err != nil {
		return Activity{State: Stopped, Report: engine.Report{Skipped: []engine.Skip{}, Conflicts: []engine.ConflictCopy{}}}
	}
	return saved.Activity
}

// statusWriter keeps the status file up to date. Syncing goes on if it cannot.
type statusWriter struct {
	home Home
	log  hclog.Logger
	last Activity
}

func (h Home) newStatusWriter(log hclog.Logger) *statusWriter {
	w := &statusWriter{home: h, log: log}
	starting := h.lastActivity()
	w.write(Activity{State: Syncing, LastSynced: starting.LastSynced, Report: starting.Report})
	return w
}

func (w *statusWriter) write(now Activity) {
	if now.LastSynced.IsZero() {
		now.LastSynced = w.last.LastSynced
	}
	if reflect.DeepEqual(now, w.last) {
		return
	}
	if err := writeDocument(w.home.path(statusFile), savedStatus{thisFormat, now}); err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.log.Warn("cannot write the status file", "error", err)
		return
	}
	w.last = now
}

// end records the state that the agent is left in, and why.
func (w *statusWriter) end(state State, err error, nextTry time.Time) {
	now := Activity{State: state, NextTry: nextTry, Problem: w.home.diagnose(err), Report: w.last.Report}
	if err != nil && now.Problem == nil {
		now.Error = err.Error()
	}
	w.write(now)
}
