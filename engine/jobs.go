package engine

import (
	"context"
	"sync"
)

// job is work that runs beside the rounds. It touches nothing of the engine's,
// and returns the part that does, for a round to run.
type job func(ctx context.Context) (finish func() error)

type jobs struct {
	ctx      context.Context
	cancel   context.CancelFunc
	schedule func(func())
	running  sync.WaitGroup
	wake     chan struct{}
	// era counts failed rounds. Jobs tend to fail together, and one failure is told once.
	era int

	mu    sync.Mutex
	ended []ended
}

type ended struct {
	era    int
	finish func() error
}

func (j *jobs) start(ctx context.Context, schedule func(func())) {
	j.ctx, j.cancel = context.WithCancel(ctx)
	j.wake = make(chan struct{}, 1)
	if j.schedule = schedule; schedule == nil {
		j.schedule = j.running.Go
	}
}

func (j *jobs) stop() {
	j.cancel()
	j.running.Wait()
}

func (j *jobs) spawn(work job) {
	era := j.era
	j.schedule(func() {
		finish := work(j.ctx)
		j.mu.Lock()
		j.ended = append(j.ended, ended{era, finish})
		j.mu.Unlock()
		select {
		case j.wake <- struct{}{}:
		default:
		}
	})
}

// collect finishes every job that has ended, and returns the first new failure.
func (j *jobs) collect() (first error) {
	j.mu.Lock()
	all := j.ended
	j.ended = nil
	j.mu.Unlock()
	for _, job := range all {
		if err := job.finish(); first == nil && job.era == j.era {
			first = err
		}
	}
	return first
}

func (j *jobs) forgiveRunning() { j.era++ }
