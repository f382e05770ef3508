package agent

import (
	"context"
	"io"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent/client"
)

// Agent does all that can be asked of this machine's agent. It is safe for concurrent use.
//
// While it runs or syncs, it holds the home's lock and serves the control API.
// Otherwise a call that needs a folder's state takes the lock for itself.
type Agent struct {
	home   Home
	log    hclog.Logger
	listen Listen
	roster *roster
	limit  *client.Limit
	// shift is set in the Agent that answers the control API.
	shift *shift
}

// Listen starts to serve the control API for an agent that is at work.
type Listen func(*Agent) (Endpoint, io.Closer, error)

// New touches no file yet.
func New(home Home, log hclog.Logger, listen Listen) *Agent {
	return &Agent{home: home, log: log, listen: listen, roster: newRoster(log), limit: &client.Limit{}}
}

// Home returns the data folder.
func (a *Agent) Home() Home { return a.home }

// exclusively runs an errand while no engine is open. Those that were start anew afterwards.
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

func (a *Agent) changeAccount(ctx context.Context, change func() error) error {
	return a.exclusively(ctx, func() error {
		err := change()
		if a.shift != nil {
			a.beginBoards(everySpace)
		}
		return err
	})
}
