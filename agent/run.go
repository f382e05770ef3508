package agent

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/watch"
)

// How long a problem pauses the agent before it is looked at again.
const (
	folderRecheck      = 5 * time.Second
	certificateRecheck = time.Minute // a Wi-Fi sign-in page shows its own, but not for long
	serverRecheck      = 10 * time.Minute
)

// Run keeps the folder in sync until ctx ends. A [Problem] pauses it, and it goes
// on by itself once that is put right. With awaitLogin, not being signed in yet is one of those.
func (a *Agent) Run(ctx context.Context, awaitLogin bool) error {
	if _, err := a.home.account(); err != nil && (!awaitLogin || codeOf(err) != CodeNotSignedIn) {
		return err
	}
	working, err := a.beginShift(ctx, true)
	if err != nil {
		return err
	}
	r := &runner{Agent: working}
	defer func() { r.shift.end(r.pausedBy) }()
	for first := true; ctx.Err() == nil; first = false {
		if r.home.has(pauseFile) {
			r.board.halt(Paused, nil)
			r.rest(ctx, time.Time{})
			continue
		}
		interrupted, err := r.shift.untilErrand(ctx, r.session)
		if interrupted || ctx.Err() != nil {
			continue
		}
		err = r.home.explain(err)
		if code := codeOf(err); code == CodeDamagedFile || code == CodeNewerFormat || first && (code == CodeSettings || code == CodeBusy) {
			r.pausedBy = err
			return err // there is nothing to run on
		}
		r.pause(ctx, err)
	}
	a.log.Info("stopped")
	return nil
}

// runner is what lasts of an [Agent.Run] from one session to the next.
type runner struct {
	*Agent
	announced Account
	pausedBy  error
}

// session runs the loop until a problem or ctx ends it.
func (r *runner) session(ctx context.Context) error {
	s, err := r.open(ctx, true)
	if err != nil {
		return err
	}
	if account := s.account.Account; account != r.announced {
		r.announced = account
		r.log.Info("syncing", "folder", account.Folder, "server", account.Server, "user", account.User)
	}
	loop := Loop{
		Engine: s.Engine, Probe: s.probe, Log: r.log, Random: rand.Float64, Requests: r.shift.requests,
		Watch:        s.watch,
		PollInterval: s.settings.PollInterval,
		Rest:         func() { s.rest(ctx) },
		Publish:      r.publish,
		Stalled:      r.board.doubt,
	}
	return cmp.Or(loop.Run(ctx), s.close(ctx))
}

func (s *session) watch() (core.Watcher, error) {
	if s.settings.Watcher == watchPoll {
		return nil, fmt.Errorf("%s has watcher = %q", settingsFile, watchPoll)
	}
	return watch.New(s.account.Folder)
}

func (r *runner) publish(now Activity) {
	if now.State == Idle && r.pausedBy != nil {
		r.pausedBy = nil
		r.log.Info("no longer paused")
	}
	r.board.post(now)
}

func (r *runner) pause(ctx context.Context, cause error) {
	if r.pausedBy == nil || r.pausedBy.Error() != cause.Error() {
		r.log.Error("paused", "reason", cause)
	}
	r.pausedBy = cause
	r.board.halt(Paused, cause)
	r.rest(ctx, time.Now().Add(recheckAfter(r.home.diagnose(cause))))
}

func recheckAfter(problem *Problem) time.Duration {
	switch {
	case problem == nil, problem.aboutFolder(), problem.Code == CodeSettings:
		return folderRecheck
	case problem.Code == CodeCertificate:
		return certificateRecheck
	}
	return serverRecheck
}

// rest answers requests until the given time, if there is one, or until an errand has changed things.
func (r *runner) rest(ctx context.Context, until time.Time) {
	for over := at(until); ; {
		select {
		case <-ctx.Done():
			return
		case <-over:
			return
		case errand := <-r.shift.errands:
			errand()
			return
		case request := <-r.shift.requests:
			request.Answer <- r.briefly(ctx, request.Do)
		}
	}
}
