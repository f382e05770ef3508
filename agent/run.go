package agent

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/watch"
)

// How long a problem pauses a space before it is looked at again.
const (
	folderRecheck      = 5 * time.Second
	certificateRecheck = time.Minute // a Wi-Fi sign-in page shows its own, but not for long
	memberRecheck      = time.Minute
	serverRecheck      = 10 * time.Minute
)

// Run keeps every space in sync until ctx ends. A [Problem] pauses the space that has it, which goes
// on by itself once that is put right. With awaitLogin, not being signed in yet is waited out too.
func (a *Agent) Run(ctx context.Context, awaitLogin bool) error {
	if _, err := a.home.account(); err != nil && (!awaitLogin || codeOf(err) != CodeNotSignedIn) {
		return err
	}
	// A stop is no failure, even one that comes while another command has the home.
	if err := a.runShift(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	a.log.Info("stopped")
	return nil
}

func (a *Agent) runShift(ctx context.Context) error {
	working, err := a.beginShift(ctx, true, everySpace)
	if err != nil {
		return err
	}
	defer working.shift.end()
	if a.home.has(pauseFile) {
		a.log.Info(pausedByUser)
	}
	for starting := true; ctx.Err() == nil; starting = false {
		if _, err := working.shift.untilErrand(ctx, func(ctx context.Context) error { return working.runAll(ctx, starting) }); err != nil {
			return err
		}
	}
	return nil
}

// runAll fails only if there is nothing to run on.
func (a *Agent) runAll(ctx context.Context, starting bool) error {
	desks, err := a.muster()
	if code := codeOf(err); code == CodeDamagedFile || code == CodeNewerFormat {
		return err
	}
	if err != nil {
		a.log.Error("paused", "reason", err)
		select {
		case <-ctx.Done():
		case <-time.After(recheckAfter(space{}.diagnose(err))):
		}
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, d := range desks {
		group.Go(func() error { return a.workerAt(d).run(ctx, starting, len(desks) == 1) })
	}
	return group.Wait()
}

// run works until ctx ends. A space that is alone does not wait for what will not pass.
func (w *worker) run(ctx context.Context, starting, alone bool) error {
	for ; ctx.Err() == nil; starting = false {
		if w.home.has(pauseFile) {
			w.board.halt(Paused, nil)
			w.rest(ctx, time.Time{})
			continue
		}
		err := w.space.explain(w.session(ctx))
		switch code := codeOf(err); {
		case ctx.Err() != nil:
		case starting && code == CodeSettings, alone && (code == CodeDamagedFile || code == CodeNewerFormat || starting && code == CodeBusy):
			w.haltedBy = err
			return err
		default:
			w.pause(ctx, err)
		}
	}
	return nil
}

// session runs the loop until a problem or ctx ends it.
func (w *worker) session(ctx context.Context) error {
	s, err := w.open(ctx, toRun)
	if err != nil {
		return err
	}
	if account := s.account.Account; account != w.announced {
		w.announced = account
		w.log.Info("syncing", "folder", w.space.Folder, "server", account.Server, "user", account.User)
	}
	loop := Loop{
		Engine: s.Engine, Probe: s.probe, Log: w.log, Random: rand.Float64, Requests: w.requests,
		Watch:        s.watch,
		PollInterval: s.settings.PollInterval,
		Rest:         func() { s.rest(ctx) },
		Publish:      w.publish,
		Stalled:      w.board.doubt,
		Outbox:       s.outbox,
	}
	return cmp.Or(loop.Run(ctx), s.close(ctx))
}

func (s *session) watch() (core.Watcher, error) {
	if s.settings.Watcher == watchPoll {
		return nil, fmt.Errorf("%s has watcher = %q", settingsFile, watchPoll)
	}
	return watch.New(s.space.Folder)
}

func (w *worker) publish(now Activity) {
	if now.State == Idle && w.haltedBy != nil {
		w.haltedBy = nil
		w.log.Info("no longer paused")
	}
	w.board.post(now)
}

func (w *worker) pause(ctx context.Context, cause error) {
	if w.haltedBy == nil || w.haltedBy.Error() != cause.Error() {
		w.log.Error("paused", "reason", cause)
	}
	w.haltedBy = cause
	w.board.halt(Paused, cause)
	w.rest(ctx, time.Now().Add(recheckAfter(w.space.diagnose(cause))))
}

func recheckAfter(problem *Problem) time.Duration {
	switch {
	case problem == nil, problem.aboutFolder(), problem.Code == CodeSettings:
		return folderRecheck
	case problem.Code == CodeCertificate:
		return certificateRecheck
	case problem.Code == CodeNotMember:
		return memberRecheck
	}
	return serverRecheck
}

// rest answers requests until ctx ends, or until the given time if there is one.
func (w *worker) rest(ctx context.Context, until time.Time) {
	for over := at(until); ; {
		select {
		case <-ctx.Done():
			return
		case <-over:
			return
		case request := <-w.requests:
			request.Answer <- w.briefly(ctx, request.Do)
		}
	}
}
