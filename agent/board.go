package agent

import (
	"context"
	"errors"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
)

// board is where an agent posts what it is doing, for other goroutines to read.
// It also keeps the status file, which says it once the agent has stopped.
type board struct {
	home Home
	log  hclog.Logger

	mu      sync.Mutex
	now     Activity
	changed chan struct{} // closed when there may be something new to read
	engine  *engine.Engine
	failing bool // now is not in the file
}

func newBoard(home Home, log hclog.Logger) *board {
	return &board{home: home, log: log, changed: make(chan struct{})}
}

func (b *board) read() (now Activity, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.now, b.changed
}

// await returns what is posted once that passes a test, or ctx ends.
func (b *board) await(ctx context.Context, done func(Activity) bool) Activity {
	for {
		now, changed := b.read()
		if done(now) {
			return now
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now
		}
	}
}

// follow has the progress read from an engine, which may be nil.
func (b *board) follow(e *engine.Engine) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.engine = e
}

func (b *board) progress() engine.Progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.engine == nil {
		return engine.Progress{}
	}
	return b.engine.Progress()
}

// begin takes up from what the file says. The caller holds the home's lock.
func (b *board) begin(state State) {
	now, _ := b.home.savedStatus()
	if now.State = state; state != Stopped {
		now = Activity{State: state, LastSynced: now.LastSynced, Report: now.Report}
	}
	now.Unseen = true
	b.mu.Lock()
	defer b.mu.Unlock()
	b.replace(now)
	b.save()
}

// post is for a loop, which watches the folder. After any other change to the board, there may be work that nobody has seen.
func (b *board) post(now Activity) {
	b.change(func(before Activity) Activity {
		if now.LastSynced.IsZero() {
			now.LastSynced = before.LastSynced
		}
		return now
	})
}

func (b *board) amend(report engine.Report) {
	b.change(func(now Activity) Activity {
		now.Report = report
		now.Unseen = true
		return now
	})
}

// synced records that all which was on the disk at the given time has been dealt with.
func (b *board) synced(at time.Time) {
	b.change(func(now Activity) Activity {
		now.LastSynced = at
		return now
	})
}

func (b *board) doubt() {
	b.change(func(now Activity) Activity {
		if now.Unseen = true; now.State == Idle {
			now.State = Syncing
		}
		return now
	})
}

// halt records that no engine is at work, and why.
func (b *board) halt(state State, cause error) {
	b.change(func(before Activity) Activity {
		now := Activity{State: state, Problem: b.home.diagnose(cause), LastSynced: before.LastSynced, Report: before.Report}
		if _, slip := errors.AsType[*Refusal](cause); cause != nil && now.Problem == nil && !slip {
			now.Error = cause.Error()
		}
		now.Unseen = true
		return now
	})
}

func (b *board) change(to func(Activity) Activity) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := to(b.now)
	news := !reflect.DeepEqual(now, b.now)
	// An idle agent may be fetching what another machine has yet to commit.
	if news || b.engine != nil && b.engine.Progress() != (engine.Progress{}) {
		b.replace(now)
	}
	// A flush would hold up the change that is crossing.
	if (news || b.failing) && now.State != Syncing {
		b.save()
	}
}

func (b *board) replace(now Activity) {
	close(b.changed)
	b.now, b.changed = now, make(chan struct{})
}

// save only warns of a failure, since syncing can go on.
func (b *board) save() {
	path, saved := b.home.path(statusFile), savedStatus{thisFormat, b.now}
	err := writeDocument(path, saved)
	// The old status would be a lie, and on a full disk its room may be enough for the new.
	if err != nil && os.Remove(path) == nil {
		err = writeDocument(path, saved)
	}
	if err != nil && !b.failing {
		b.log.Warn("cannot write the status file", "error", err)
	}
	b.failing = err != nil
}

type savedStatus struct {
	header
	Activity
}

// savedStatus is empty if the file cannot be read, since the next sync writes it anew.
func (h Home) savedStatus() (saved Activity, readable bool) {
	doc, err := readDocument[savedStatus](h.path(statusFile), "")
	if saved = doc.Activity; err != nil {
		saved = Activity{State: Stopped, Report: engine.Report{Skipped: []engine.Skip{}, Conflicts: []engine.ConflictCopy{}}}
	}
	saved.CloudOnly = append([]core.Path{}, saved.CloudOnly...)
	return saved, err == nil
}
