// Package engine keeps one folder and one space the same.
//
// It works in rounds, all on the caller's goroutine and in a fixed order: look at
// what changed on the disk (observe, match), hear what changed on the server, and
// carry out the planner's steps until none can go on. What has to wait, such as the
// moving of content (transfer) and the server's news, runs beside it, as jobs whose
// results the next round takes in.
//
// It sees a core.Fs, a [Remote], a [State] and a clock, and nothing else.
// docs/architecture.md gives the rules that it keeps.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/observe"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Failures that trying again will not mend.
var (
	ErrDamagedState = errors.New("the saved state does not hold together")
	ErrDamagedData  = transfer.ErrDamaged
)

// Config is what an engine works with.
type Config struct {
	Disk   core.Fs // it has a folder names.Private at its root
	Remote Remote
	State  State
	Root   core.NodeID
	Device string // as conflict names show it
	Log    hclog.Logger
	Now    func() time.Time
	NewID  func() [16]byte
	// CheckFolder fails unless Disk is still the folder that was set up. No scan
	// is believed without it.
	CheckFolder func() error
	// Guard is [DefaultGuardLimits] if it is zero.
	Guard GuardLimits
	// PreviewAbove is the size of file that other machines fetch while it goes up. Zero means 64 MiB.
	PreviewAbove int64
	// CloudOnlyAbove is the size of folder that a new device leaves on the server. Zero means none.
	CloudOnlyAbove int64

	// Continuous waits for changes to settle, and listens for the server's.
	// Without it every change is ready at once.
	Continuous bool
	// Schedule, if set, is handed each job in place of a goroutine, and the jobs
	// start none of their own. A simulation uses it to choose their order.
	Schedule func(job func())
}

// Engine syncs one folder. Its methods belong to one goroutine.
type Engine struct {
	Config
	traits  core.FsTraits
	trees   *tree.Trees
	journal Journal

	scope     *observe.Scope // what to look at next
	readiness readiness
	problems  problems
	guard     guard
	parked    parked
	feed      feed
	inquiry   inquiry
	allowance allowance
	restraint restraint
	repair    repair
	jobs      jobs
	transfers transfers
	meters    [directions]meter
	ignoring  ignoring
	unsaved   unsaved
	tally     Tally
	// commitOps is the most operations in a commit. It falls behind a proxy that refuses one.
	commitOps int
}

// Open loads the saved state. The first round looks at the whole folder.
// Jobs end when ctx does.
func Open(ctx context.Context, config Config) (*Engine, error) {
	rows, journal, err := config.State.Load(ctx)
	if err != nil {
		return nil, err
	}
	e := &Engine{Config: config, traits: config.Disk.Traits(), journal: journal, scope: &observe.Scope{}}
	e.trees = tree.New(config.Root, rows)
	if err := e.trees.Check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamagedState, err)
	}
	e.readiness, e.problems = newReadiness(), newProblems()
	e.guard = newGuard(e.trees, cmp.Or(config.Guard, DefaultGuardLimits))
	e.feed.behind, e.parked, e.commitOps = true, parked{}, api.MaxCommitOps
	e.inquiry.now, e.allowance = true, newAllowance()
	e.jobs.start(ctx, config.Schedule)
	e.transfers, e.ignoring = newTransfers(config, &e.meters), newIgnoring(config.Disk)
	e.resumeWaits()
	e.Notice(core.Hint{Kind: core.HintLost})
	return e, nil
}

// Close ends the jobs that are under way and saves what has been learnt.
func (e *Engine) Close(ctx context.Context) error {
	e.jobs.stop()
	for _, a := range e.transfers.arrivals {
		a.early.Close()
	}
	if len(e.journal.Removals) > 0 || e.CheckFolder() != nil || e.checkStamp() != nil {
		return nil //nolint:nilerr // there is nothing to save that the next start cannot learn again
	}
	return e.saveIfChanged(ctx)
}

// Notice tells the engine where to look in its next round.
func (e *Engine) Notice(hint core.Hint) { e.scope.Add(hint) }

// Wake signals that a job has ended, so a round has something to do.
func (e *Engine) Wake() <-chan struct{} { return e.jobs.wake }

// Due returns when a round next has something to do by itself, or the zero time.
func (e *Engine) Due() time.Time {
	if !e.scope.IsEmpty() || e.inquiry.now {
		return e.Now()
	}
	return earliest(e.readiness.next(), e.problems.retry.next, e.pollDue(), e.inquiry.next())
}

// Busy reports whether there is work that will go on without anything new happening.
// What is skipped, held or waiting to be tried again does not count.
func (e *Engine) Busy() bool {
	return !e.scope.IsEmpty() || e.feed.behind || e.journal.Commit != nil || e.transfers.underWay() ||
		len(e.trees.Settling) > 0 || e.readiness.recheck.len() > 0 || e.inquiry.now || e.repair.running
}

// Round does all that can be done now. After an error the engine is whole, and
// a later round takes up where this one stopped.
func (e *Engine) Round(ctx context.Context) error {
	err := e.round(ctx)
	if err != nil {
		e.jobs.forgiveRunning()
		e.feed.behind, e.inquiry.now = true, e.inquiry.now || e.restraint != "" // a restart may have ended that
	}
	return err
}

func (e *Engine) round(ctx context.Context) error {
	if err := e.jobs.collect(); err != nil {
		return err
	}
	if err := e.look(ctx); err != nil {
		return err
	}
	for again := true; again; {
		if err := e.catchUp(ctx); err != nil {
			return err
		}
		if err := e.inquire(ctx); err != nil {
			return err
		}
		e.offerRoom()
		if err := e.workLocally(ctx); err != nil {
			return err
		}
		e.abandonUnwanted()
		e.startTransfers()
		e.startPrefetches(ctx)
		pushed, err := e.push(ctx)
		if err != nil {
			return err
		}
		again = pushed || e.endPromises()
	}
	e.startRepair()
	e.planInquiry()
	e.listen()
	e.endArrivals()
	for way := range e.meters {
		e.meters[way].resetIfIdle()
	}
	if !e.Busy() {
		e.sweepDrafts()
		e.commitOps = api.MaxCommitOps
	}
	// While a file is being written, each round sees it anew. That alone is not worth a flush.
	if e.Busy() && !e.trees.AgreementUnsaved() && !e.unsaved.journal {
		return nil
	}
	return e.saveIfChanged(ctx)
}
