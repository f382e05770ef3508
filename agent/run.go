package agent

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/watch"
)

// How long a pause lasts before its cause is looked at again.
const (
	folderRecheck      = 5 * time.Second
	certificateRecheck = time.Minute // a Wi-Fi sign-in page shows its own, but not for long
	serverRecheck      = 10 * time.Minute
)

// Run keeps the folder in sync until ctx ends. A [Problem] pauses it, and it goes
// on by itself once that is put right.
func (h Home) Run(ctx context.Context, log hclog.Logger) error {
	a, err := h.account()
	if err != nil {
		return err
	}
	lock, err := h.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	_ = h.takeApproval() // one left from before is about a list that may be long gone
	r := &runner{home: h, account: a, log: log, status: (&statusWriter{home: h, log: log, continuous: true}).start()}
	defer func() { r.status.end(Stopped, r.pausedBy, time.Time{}) }()
	log.Info("syncing", "folder", a.Folder, "server", a.Server, "user", a.User)

	for first := true; ctx.Err() == nil; first = false {
		err := h.explain(r.session(ctx))
		if ctx.Err() != nil {
			break
		}
		problem := h.diagnose(err)
		if problem != nil && (problem.Code == CodeDamagedFile || problem.Code == CodeNewerFormat || problem.Code == CodeSettings || problem.Code == CodeBusy && first) {
			r.pausedBy = problem
			return problem // there is nothing to run on
		}
		r.pause(ctx, err, recheckAfter(problem))
	}
	log.Info("stopped")
	return nil
}

func recheckAfter(problem *Problem) time.Duration {
	switch {
	case problem == nil, problem.aboutFolder():
		return folderRecheck
	case problem.Code == CodeCertificate:
		return certificateRecheck
	}
	return serverRecheck
}

// runner is what lasts of a [Home.Run] from one session to the next.
type runner struct {
	home     Home
	account  account
	log      hclog.Logger
	status   *statusWriter
	pausedBy error
}

// session runs the loop until a problem or ctx ends it.
func (r *runner) session(ctx context.Context) error {
	settings, err := r.home.settings()
	if err != nil {
		return err
	}
	s, err := r.home.open(ctx, r.account, true, r.log)
	if err != nil {
		return err
	}
	loop := Loop{
		Engine: s.Engine, Probe: s.probe, Log: r.log, Random: rand.Float64,
		Watch:        func() (core.Watcher, error) { return r.watch(settings) },
		PollInterval: settings.PollInterval,
		Rest:         func() { s.rest(ctx) },
		Publish:      r.publish,
	}
	return cmp.Or(loop.Run(ctx), s.close(ctx))
}

func (r *runner) watch(s settings) (core.Watcher, error) {
	if s.Watcher == watchPoll {
		return nil, fmt.Errorf("%s has watcher = %q", settingsFile, watchPoll)
	}
	return watch.New(r.account.Folder)
}

func (r *runner) publish(now Activity) {
	if now.State == Idle && r.pausedBy != nil {
		r.pausedBy = nil
		r.log.Info("no longer paused")
	}
	r.status.write(now)
}

func (r *runner) pause(ctx context.Context, cause error, length time.Duration) {
	if r.pausedBy == nil || r.pausedBy.Error() != cause.Error() {
		r.log.Error("paused", "reason", cause)
	}
	r.pausedBy = cause
	r.status.end(Paused, cause, time.Time{})
	_ = sleep(ctx, length) // the caller looks at ctx
}
