package agent

import (
	"cmp"
	"fmt"
	"os"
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
	// Polling says why changes are found by polling, not by events.
	Polling string `json:"polling,omitempty"`
	// LastSynced is when it last finished all that there was to do.
	LastSynced time.Time `json:"last_synced,omitzero"`
	// Seen numbers the server's newest commit that it has taken in.
	Seen int64 `json:"seen,omitzero"`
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
	// Continuous tells `run`, which takes approvals, from a one-off `sync`.
	Continuous bool `json:"continuous,omitzero"`
}

// Status reports on the agent, whether or not one is running. The deletions that
// it lists count as shown.
func (h Home) Status() (Status, error) {
	a, err := h.account()
	if err != nil {
		return Status{}, err
	}
	saved, readable := h.savedStatus()
	status := Status{saved.Activity, a.Account}
	if h.burstEnded(status.Burst) {
		status.Burst = nil
	}
	switch {
	case !h.locked():
		status.State, status.NextTry, status.Polling = Stopped, time.Time{}, ""
		if status.Problem != nil && status.Problem.aboutFolder() {
			status.Problem = nil
		}
		dir := folder(a.Folder)
		status.Problem = cmp.Or(h.diagnose(dir.checkApart(h)), h.diagnose(dir.check(a.marker())), status.Problem)
	case !readable:
		status.State = Syncing
		status.Error = fmt.Sprintf("the agent has not written its status; if this lasts, check that there is room in %s", h)
	}
	_ = h.noteShown(status.PendingDeletes) // on a full disk they can still be read, and approved by name
	return status, nil
}

// savedStatus is empty if the file cannot be read, since the next sync writes it anew.
func (h Home) savedStatus() (saved savedStatus, readable bool) {
	saved, err := readDocument[savedStatus](h.path(statusFile), "")
	if err != nil {
		nothing := engine.Report{Skipped: []engine.Skip{}, Conflicts: []engine.ConflictCopy{}}
		return savedStatus{Activity: Activity{State: Stopped, Report: nothing}}, false
	}
	return saved, true
}

// statusWriter keeps the status file up to date. Syncing goes on if it cannot.
type statusWriter struct {
	home       Home
	log        hclog.Logger
	continuous bool
	last       Activity
	failing    bool // last is not in the file
}

// newStatusWriter starts the status of a one-off sync.
func (h Home) newStatusWriter(log hclog.Logger) *statusWriter {
	return (&statusWriter{home: h, log: log}).start()
}

func (w *statusWriter) start() *statusWriter {
	before, _ := w.home.savedStatus()
	w.write(Activity{State: Syncing, LastSynced: before.LastSynced, Report: before.Report})
	return w
}

func (w *statusWriter) write(now Activity) {
	if now.LastSynced.IsZero() {
		now.LastSynced = w.last.LastSynced
	}
	if !w.failing && reflect.DeepEqual(now, w.last) {
		return
	}
	path, saved := w.home.path(statusFile), savedStatus{thisFormat, now, w.continuous}
	err := writeDocument(path, saved)
	// The old status would be a lie, and on a full disk its room may be enough for the new.
	if err != nil && os.Remove(path) == nil {
		err = writeDocument(path, saved)
	}
	if err != nil && !w.failing {
		w.log.Warn("cannot write the status file", "error", err)
	}
	w.last, w.failing = now, err != nil
}

// end records the state that the agent is left in, and why.
func (w *statusWriter) end(state State, err error, nextTry time.Time) {
	now := Activity{State: state, NextTry: nextTry, Problem: w.home.diagnose(err), Report: w.last.Report}
	if err != nil && now.Problem == nil {
		now.Error = err.Error()
	}
	w.write(now)
}
