package agent

import (
	"cmp"
	"context"
	"io"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/engine"
)

// Agent does all that can be asked of this machine's agent. It is safe for concurrent use.
//
// While it runs or syncs, it holds the home's lock and serves the control API.
// Otherwise a call that needs the folder's state takes the lock for itself.
type Agent struct {
	home   Home
	log    hclog.Logger
	listen Listen
	board  *board
	limit  *client.Limit
	// shift is set in the Agent that answers the control API.
	shift *shift
}

// Listen starts to serve the control API for an agent that is at work.
type Listen func(*Agent) (Endpoint, io.Closer, error)

// New touches no file yet.
func New(home Home, log hclog.Logger, listen Listen) *Agent {
	return &Agent{home: home, log: log, listen: listen, board: newBoard(home, log), limit: &client.Limit{}}
}

// Home returns the data folder.
func (a *Agent) Home() Home { return a.home }

// engineWork runs on the goroutine that has the engine.
type engineWork = func(context.Context, *engine.Engine) error

// withEngine hands work to the engine that is running, or else opens one for it.
func (a *Agent) withEngine(ctx context.Context, work engineWork) error {
	if a.shift != nil {
		return a.home.explain(a.shift.ask(ctx, Request{Do: work}))
	}
	return a.exclusively(ctx, func() error {
		a.board.begin(Stopped)
		return a.briefly(ctx, work)
	})
}

// briefly opens the engine for one piece of work, and syncs nothing. The caller holds the lock.
func (a *Agent) briefly(ctx context.Context, work engineWork) error {
	s, err := a.open(ctx, false)
	if err != nil {
		return a.home.explain(err)
	}
	if err = s.hearIfOnline(ctx); err == nil {
		err = work(ctx, s.Engine)
		a.board.amend(s.Report())
	}
	return a.home.explain(cmp.Or(err, s.close(ctx)))
}

// exclusively runs an errand while no engine is open. One that was starts anew afterwards.
func (a *Agent) exclusively(ctx context.Context, errand func() error) error {
	if a.shift != nil {
		return a.shift.interrupt(ctx, errand)
	}
	lock, err := a.home.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	return errand()
}
