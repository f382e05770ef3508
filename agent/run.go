package agent

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/watch"
)

// How long a pause lasts before its cause is looked at again.
const (
	folderRecheck = 5 * time.Second
	serverRecheck = 10 * time.Minute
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
	status := h.newStatusWriter(log)
	defer status.end(Stopped, nil, time.Time{})
	_ = h.takeApproval() // one left from before is about a list that may be long gone
	log.Info("syncing", "folder", a.Folder, "server", a.Server, "user", a.User)

	for said := ""; ; {
		err := h.explain(h.runSession(ctx, a, status, log, &said))
		if ctx.Err() != nil {
			log.Info("stopped")
			return nil
		}
		pause := folderRecheck
		if problem := h.diagnose(err); problem != nil {
			if problem.Code == CodeDamagedFile || problem.Code == CodeNewerFormat || problem.Code == CodeBusy && said == "" {
				return problem // there is nothing to run on
			}
			if !problem.aboutFolder() {
				pause = serverRecheck
			}
		}
		if said != err.Error() {
			said = err.Error()
			log.Error("paused", "reason", said)
		}
		status.end(Paused, err, time.Time{})
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// runSession runs the loop until a problem or ctx ends it.
func (h Home) runSession(ctx context.Context, a account, status *statusWriter, log hclog.Logger, said *string) error {
	s, err := h.open(ctx, a, true, log)
	if err != nil {
		return err
	}
	loop := Loop{
		Engine: s.Engine, Probe: s.probe, Log: log, Random: rand.Float64,
		Watch:    func() (core.Watcher, error) { return watch.New(a.Folder) },
		Approval: h.takeApproval,
		Rest:     debug.FreeOSMemory,
		Publish: func(now Activity) {
			if now.State == Idle && *said != "" {
				*said = ""
				log.Info("no longer paused")
			}
			status.write(now)
		},
	}
	return cmp.Or(loop.Run(ctx), s.close(ctx))
}
