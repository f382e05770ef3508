package agent

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/poll"
)

const (
	safetyScan = 10 * time.Minute // in case an event was missed; events that failed are tried again then
	// gatherWrites lets a run of writes to a file cost one look. It is far below any wait for quiet.
	gatherWrites = 25 * time.Millisecond
	// publishAfter keeps the status out of the way of a change that is crossing.
	publishAfter = 200 * time.Millisecond
	stalledAfter = 250 * time.Millisecond
	restAfter    = 2 * time.Second

	// maxHintsPerRound keeps a storm of events from holding a round off for ever.
	maxHintsPerRound = 100_000

	firstRetry = 2 * time.Second
	lastRetry  = 5 * time.Minute
	// lastProbe is shorter, since asking whether the server is back costs less than listening to it.
	lastProbe = time.Minute
)

// Loop decides when an engine's rounds run: on hints, on news, when something is
// due, and with backoff after a failure.
type Loop struct {
	Engine *engine.Engine
	Log    hclog.Logger
	// Probe checks the server, before the first round and after each failure.
	Probe func(context.Context) error
	// Watch starts a source of events. While there is none, the engine's disk is polled.
	Watch func() (core.Watcher, error)
	// PollInterval is the shortest rest between two polls.
	PollInterval time.Duration
	// Publish is told what the loop is doing, soon after it may have changed.
	Publish func(Activity)
	// Stalled, if set, is called from another goroutine when the loop has been held up for a
	// moment, as by a silent server. Until the next Publish, nobody is watching the folder.
	Stalled func()
	// Outbox, if set, counts the changes that the engine's remote has taken and the server has not.
	Outbox func() int
	// Requests are carried out between rounds. It may be nil.
	Requests <-chan Request
	// Rest is called when the loop has been idle or offline for a moment after some work.
	Rest func()
	// Random returns a number from 0 up to 1, to spread retries.
	Random func() float64

	watcher  core.Watcher
	asked    []Request
	activity Activity
	tally    engine.Tally
	probed   bool
	unworked bool // no round has followed the last request
	failures int
	failedAt time.Time
	due      struct{ round, scan, publish, rest time.Time }
}

// ErrStopping means that a call came too late, and was not begun.
var ErrStopping = errors.New("the agent is just stopping or pausing; try again")

// Request is work for the goroutine that has the engine.
type Request struct {
	Do func(context.Context, *engine.Engine) error
	// Afresh has the disk and the server looked at next, even during a backoff.
	Afresh bool
	// Glance says that Do changes nothing, so that no round need follow.
	Glance bool
	// Answer gets what Do returned, once its effect has been published. It needs room for that.
	Answer chan<- error
}

// Run works until ctx ends or a failure needs a person.
func (l *Loop) Run(ctx context.Context) error {
	defer l.listenTo(nil)
	defer func() {
		for _, request := range l.asked {
			request.Answer <- ErrStopping
		}
	}()
	l.scan(time.Now())
	for ctx.Err() == nil {
		now := time.Now()
		if passed(l.due.scan, now) {
			l.scan(now)
		}
		if err := l.watched(func() error {
			l.serve(ctx, now)
			return l.work(ctx, now)
		}); err != nil {
			return err
		}
		if passed(l.due.publish, now) {
			l.publish(now)
		}
		if passed(l.due.rest, now) {
			l.rest(now)
		}
		l.wait(ctx)
	}
	return ctx.Err()
}

func (l *Loop) watched(work func() error) error {
	if l.Stalled == nil {
		return work()
	}
	told := make(chan struct{})
	timer := time.AfterFunc(stalledAfter, func() {
		l.Stalled()
		close(told)
	})
	err := work()
	if !timer.Stop() {
		<-told
		sooner(&l.due.publish, time.Now())
	}
	return err
}

func (l *Loop) rest(now time.Time) {
	if l.Engine.Busy() && l.activity.NextTry.IsZero() {
		l.due.rest = now.Add(restAfter)
		return
	}
	l.due.rest = time.Time{}
	l.Rest()
}

// work returns only a failure that ends the loop. No hint cuts a backoff short,
// but the disk is followed meanwhile.
func (l *Loop) work(ctx context.Context, now time.Time) (err error) {
	switch retry := l.activity.NextTry; {
	case passed(retry, now), retry.IsZero() && passed(l.due.round, now):
		return l.round(ctx)
	case passed(l.due.round, now):
		sooner(&l.due.publish, now.Add(publishAfter))
		if l.due.round, err = l.Engine.Look(ctx); NeedsPerson(err) {
			return err
		}
	}
	return nil
}

func (l *Loop) wait(ctx context.Context) {
	until := l.activity.NextTry
	for _, due := range []time.Time{l.due.round, l.due.scan, l.due.publish, l.due.rest} {
		sooner(&until, due)
	}
	select {
	case <-ctx.Done():
	case <-at(until):
	case <-l.Engine.Wake():
		l.due.round = time.Now()
	case hint, open := <-l.watcher.Hints():
		l.hear(hint, open)
	case request := <-l.Requests:
		l.asked = append(l.asked, request)
	}
	// All that is pending goes into the same round, whichever case was chosen.
	for more := true; more; {
		select {
		case request := <-l.Requests:
			l.asked = append(l.asked, request)
		default:
			more = false
		}
	}
	select {
	case <-l.Engine.Wake():
		l.due.round = time.Now()
	default:
	}
	for range maxHintsPerRound {
		select {
		case hint, open := <-l.watcher.Hints():
			l.hear(hint, open)
		default:
			return
		}
	}
}

func (l *Loop) hear(hint core.Hint, open bool) {
	now := time.Now()
	if !open {
		l.poll(cmp.Or(l.watcher.Err(), errors.New("the watcher stopped")))
		hint = core.Hint{Kind: core.HintLost}
	}
	l.Engine.Notice(hint)
	if hint.Kind == core.HintChanged {
		now = now.Add(gatherWrites)
	}
	sooner(&l.due.round, now)
}

// scan has the whole folder looked at, after asking for events if none come.
func (l *Loop) scan(now time.Time) {
	l.due.round, l.due.scan, l.due.rest = now, now.Add(safetyScan), now.Add(restAfter)
	l.Engine.Notice(core.Hint{Kind: core.HintLost})
	l.Engine.Inquire()
	if l.watcher != nil && l.activity.Polling == "" {
		return
	}
	watcher, err := l.Watch()
	if err != nil {
		l.poll(err)
		return
	}
	if l.listenTo(watcher); l.activity.Polling != "" {
		l.Log.Info("no longer polling the folder")
		l.activity.Polling = ""
	}
}

func (l *Loop) poll(reason error) {
	if l.activity.Polling == "" {
		l.Log.Warn("polling the folder for changes", "reason", reason)
		l.listenTo(poll.New(l.Engine.Disk, cmp.Or(l.PollInterval, defaultPollInterval)))
	}
	l.activity.Polling = reason.Error()
}

func (l *Loop) listenTo(watcher core.Watcher) {
	if l.watcher != nil {
		_ = l.watcher.Close() // the scan that follows finds what it had yet to tell
	}
	l.watcher = watcher
}

// round returns only a failure that ends the loop.
func (l *Loop) round(ctx context.Context) (err error) {
	if !l.probed {
		err = l.Probe(ctx)
	}
	unreachable := err != nil
	l.unworked = false
	if !unreachable {
		err = l.Engine.Round(ctx)
	}
	if err != nil && (ctx.Err() != nil || NeedsPerson(err)) {
		return err
	}
	now := time.Now()
	if l.probed, l.due.round = err == nil, l.Engine.Due(); l.Engine.Busy() || l.Engine.Tally() != l.tally || !l.due.rest.IsZero() {
		l.due.rest = now.Add(restAfter)
	}
	sooner(&l.due.publish, now.Add(publishAfter))
	if err != nil {
		l.backOff(err, unreachable, now)
		return nil
	}
	if l.activity.Error != "" {
		l.Log.Info("back online")
	}
	l.activity.Error, l.activity.NextTry = "", time.Time{}
	// A round that only starts the same doomed upload again is no recovery.
	if !l.Engine.Busy() || now.Sub(l.failedAt) > 2*lastRetry {
		l.failures = 0
	}
	return nil
}

func (l *Loop) backOff(err error, unreachable bool, now time.Time) {
	delay := min(firstRetry<<min(l.failures, 10), lastRetry)
	if unreachable {
		delay = min(delay, lastProbe)
	}
	delay = delay/2 + time.Duration(l.Random()*float64(delay/2))
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		delay = max(delay, min(refusal.RetryAfter, lastRetry))
	}
	if l.activity.Error != err.Error() {
		l.Log.Warn("cannot sync for now; trying again by itself", "error", err)
	}
	l.failures, l.failedAt = l.failures+1, now
	l.activity.Error, l.activity.NextTry = err.Error(), now.Add(delay)
}

func (l *Loop) serve(ctx context.Context, now time.Time) {
	for _, request := range l.asked {
		err := request.Do(ctx, l.Engine)
		if request.Afresh {
			l.lookAfresh(now)
		}
		// No events vouch for a folder that is polled.
		if l.activity.Polling != "" && (request.Afresh || request.Glance) {
			l.Engine.Notice(core.Hint{Kind: core.HintLost})
			l.due.round = now
		}
		if !request.Glance {
			l.due.round, l.unworked = now, true
		}
		l.publish(now)
		request.Answer <- err
	}
	l.asked = nil
}

func (l *Loop) lookAfresh(now time.Time) {
	if l.Engine.Inquire(); l.activity.Error != "" {
		l.activity.NextTry = now
	}
}

func (l *Loop) publish(now time.Time) {
	before, a := l.activity, &l.activity
	a.Report, l.due.publish = l.Engine.Report(), time.Time{}
	tally := l.Engine.Tally()
	switch {
	case a.Error != "":
		a.State = Offline
	case l.Engine.Busy() || l.unworked:
		a.State = Syncing
	case before.State != Idle || tally != l.tally:
		l.logWork(tally)
		a.State, a.LastSynced, l.tally = Idle, now, tally
	}
	l.logWaiting("deletions wait for approval", before.PendingDeletes, a.PendingDeletes)
	l.logWaiting("deletions are held, as the files may only be out of sight", before.HeldDeletes, a.HeldDeletes)
	l.Publish(*a)
}

func (l *Loop) logWork(tally engine.Tally) {
	if done := tally.Since(l.tally); done != (engine.Tally{}) {
		if l.Outbox != nil && l.Outbox() > 0 {
			l.Log.Info("recorded in the outbox", "changes", done.Sent.String(), "received", done.Received.String())
		} else {
			l.Log.Info("in sync", "sent", done.Sent.String(), "received", done.Received.String())
		}
	}
}

func (l *Loop) logWaiting(what string, before, now *engine.DeleteSet) {
	if now != nil && (before == nil || before.Set != now.Set) {
		l.Log.Warn(what+"; `craft-cloud-agent status` lists them", "count", len(now.Paths), "set", now.Set)
	}
}
