package agent

import (
	"context"
	"errors"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
)

// board is where an agent posts what it is doing in one space, for other goroutines to read.
// It also keeps the status file, which says it once the agent has stopped.
type board struct {
	space space
	log   hclog.Logger
	bell  *bell

	mu      sync.Mutex
	posted  Activity // as the engine sees it
	now     Activity // with what the replica adds
	engine  *engine.Engine
	replica *replica.Replica
	live    *replica.Status // as last read
	failing bool            // now is not in the file
}

func newBoard(s space, log hclog.Logger, bell *bell) *board {
	saved, _ := s.savedStatus()
	saved.State = Stopped
	return &board{space: s, log: log, bell: bell, posted: saved, now: saved}
}

func (b *board) read() Activity {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.now
}

// await returns what is posted once that passes a test, or ctx ends.
func (b *board) await(ctx context.Context, done func(Activity) bool) Activity {
	for {
		changed := b.bell.rung()
		now := b.read()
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

// followReplica has each change to the board take in a replica's status. It may be nil.
func (b *board) followReplica(r *replica.Replica) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.replica = r
}

// openReplica returns the one that a session has open, if one does.
func (b *board) openReplica() *replica.Replica {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.replica
}

func (b *board) refresh() { b.change(func(posted Activity) Activity { return posted }) }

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
	now, _ := b.space.savedStatus()
	if now.State = state; state != Stopped {
		now = Activity{State: state, LastSynced: now.LastSynced, Replication: now.Replication, Report: now.Report}
	}
	now.Unseen = true
	b.mu.Lock()
	defer b.mu.Unlock()
	b.posted, b.live = now, nil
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
		now := Activity{State: state, Problem: b.space.diagnose(cause), LastSynced: before.LastSynced, Replication: before.Replication, Report: before.Report}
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
	if b.replica != nil {
		b.live = new(b.replica.Status())
	}
	b.posted = to(b.posted)
	now := b.posted
	if b.live != nil {
		now = now.withReplica(*b.live, b.now.LastSynced)
	}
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
	b.now = now
	b.bell.ring()
}

// save only warns of a failure, since syncing can go on.
func (b *board) save() {
	path, saved := b.space.path(statusFile), savedStatus{thisFormat, b.now}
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
func (s space) savedStatus() (saved Activity, readable bool) {
	doc, err := readDocument[savedStatus](s.path(statusFile), "")
	if saved = doc.Activity; err != nil {
		saved = noActivity()
	}
	saved.CloudOnly = append([]core.Path{}, saved.CloudOnly...)
	return saved, err == nil
}

func noActivity() Activity {
	return Activity{State: Stopped, Report: engine.Report{CloudOnly: []core.Path{}, Skipped: []engine.Skip{}, Conflicts: []engine.Conflict{}}}
}
