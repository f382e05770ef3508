package agent

import (
	"context"

	"github.com/craft-cloud/craft-cloud/engine"
)

// endedBurst is one that is over, though the status file may still tell of it.
type endedBurst struct {
	header
	engine.Burst
}

// reviewBurst spares `status` a stale burst, without waiting for an agent to ask the server.
func (p *Past) reviewBurst(ctx context.Context) {
	saved, _ := p.home.savedStatus()
	if saved.Burst == nil {
		return
	}
	space, err := p.remote.Space(ctx)
	if err == nil && (space.Burst == nil || space.Burst.Name != saved.Burst.Checkpoint) {
		_ = writeDocument(p.home.path(endedBurstFile), endedBurst{thisFormat, *saved.Burst}) // the agent learns it in time
	}
}

func (h Home) burstEnded(burst *engine.Burst) bool {
	ended, _ := readDocument[endedBurst](h.path(endedBurstFile), "")
	return burst.Equal(&ended.Burst)
}
