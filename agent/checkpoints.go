package agent

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// Checkpoints lists a space's checkpoints, oldest first.
func (a *Agent) Checkpoints(ctx context.Context, space string) (api.Checkpoints, error) {
	p, err := a.pastOf(ctx, space)
	if err != nil {
		return api.Checkpoints{}, err
	}
	all, err := p.remote.Checkpoints(ctx)
	return api.Checkpoints{Checkpoints: append([]core.Checkpoint{}, all...)}, p.explain(err)
}

// NewCheckpoint is a checkpoint, and how the folder stood when it was made.
type NewCheckpoint struct {
	Checkpoint core.Checkpoint `json:"checkpoint"`
	Standing
}

// MakeCheckpoint syncs, and names the state that the server then has.
func (a *Agent) MakeCheckpoint(ctx context.Context, space, name string) (made NewCheckpoint, err error) {
	p, err := a.pastOf(ctx, space)
	if err != nil {
		return made, err
	}
	if made.Standing, err = p.catchUp(ctx); err == nil {
		made.Checkpoint, err = p.remote.CreateCheckpoint(ctx, name)
	}
	return made, p.explain(err)
}

// DeleteCheckpoint removes a checkpoint, which dismisses its burst if it has one.
func (a *Agent) DeleteCheckpoint(ctx context.Context, space, name string) error {
	p, err := a.pastOf(ctx, space)
	if err != nil {
		return err
	}
	err = p.remote.DeleteCheckpoint(ctx, name)
	// Even after a refusal, since another machine may have been first.
	if p.lastReport().Burst != nil {
		_ = p.withEngine(ctx, func(ctx context.Context, e *engine.Engine) error { return e.CatchUp(ctx) }) // or else the next sync learns it
	}
	return p.explain(err)
}
