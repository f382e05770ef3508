package live

import (
	"context"
	"slices"
	"sync"

	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// queue holds the jobs that have come while a commit is being written. They make the next.
type queue struct {
	mu       sync.Mutex
	jobs     []*job
	draining bool
}

// submit returns once a job is durable, or is not going to be tried again.
func (s *space) submit(ctx context.Context, j *job) error {
	j.done = make(chan struct{})
	if s.queue.add(j) {
		s.background(s.drain)
	}
	defer context.AfterFunc(ctx, func() { s.queue.withdraw(j, ctx.Err()) })()
	<-j.done
	return j.err
}

func (q *queue) add(j *job) (mustDrain bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = append(q.jobs, j)
	mustDrain, q.draining = !q.draining, true
	return mustDrain
}

func (q *queue) withdraw(j *job, why error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.jobs, j); i >= 0 {
		q.jobs, j.err = slices.Delete(q.jobs, i, i+1), why
		close(j.done)
	}
}

// take returns the next group, or none if the draining is over. A write is only ever
// a group's first job: it is planned on the stored tree, and a commit holds one receipt.
func (q *queue) take() (group []*job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	ops := 0
	for _, j := range q.jobs {
		if ops += len(j.ops); len(group) > 0 && (j.write != nil || group[0].isAlone() || ops > oplog.MaxFrameOps) {
			break
		}
		group = append(group, j)
	}
	q.jobs, q.draining = slices.Delete(q.jobs, 0, len(group)), len(group) > 0
	return group
}

func (j *job) isAlone() bool { return j.write != nil && j.write.Apply != nil }

func (s *space) drain() {
	for {
		_ = s.turn.Acquire(context.Background(), 1) // Whoever has it gives it up when the host stops.
		group := s.queue.take()
		if len(group) > 0 {
			s.commit(group)
		}
		s.turn.Release(1)
		if len(group) == 0 {
			return
		}
		for _, j := range group {
			close(j.done)
		}
	}
}
