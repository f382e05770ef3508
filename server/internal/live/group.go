package live

import (
	"context"
	"errors"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

const (
	// commitAttempts is how often a group may lose the race with other processes.
	commitAttempts = 32
	// commitTimeout frees a space from a store that has stopped answering.
	commitTimeout = 10 * time.Minute
	// doubtTime is how long after its failure an Apply may yet take effect.
	doubtTime = time.Minute
)

// job is ops that are to be committed, all or none: a session's push, or a write that the server authors.
type job struct {
	by auth.Pass

	sender *session
	ops    []oplog.Op
	blobs  []core.Blob // stored already
	// barred is what was found wrong on arrival. It does not count if the log has all the ops.
	barred error

	write *Write

	done chan struct{}
	outcome
}

// outcome is what the latest try made of a job.
type outcome struct {
	err        error
	firstFresh core.OpID // of its ops, the first that the log did not have
	result     Result
}

// commit gives each job of a group its outcome.
func (s *space) commit(group []*job) {
	ctx, cancel := context.WithTimeout(s.running, commitTimeout)
	defer cancel()
	err := s.tryCommit(ctx, group)
	for attempt := 1; errors.Is(err, core.ErrStale); attempt++ {
		if err = errBusy; attempt < commitAttempts {
			err = s.tryCommit(ctx, group)
		}
	}
	switch {
	case err == nil:
		s.cutBaseIfDue()
	case len(group) > 1 && !errors.Is(err, core.ErrUnavailable) && ctx.Err() == nil:
		// Whichever job the store will not take must not take the others with it.
		for _, j := range group {
			s.commit([]*job{j})
		}
	default:
		for _, j := range group {
			j.err = err
		}
	}
}

// tryCommit fails only for the whole group. The jobs' own outcomes then count for nothing,
// since each was judged on those before it.
func (s *space) tryCommit(ctx context.Context, group []*job) (err error) {
	now, err := s.refresh(ctx)
	if err != nil {
		return err
	}
	d := newDraft(s, now)
	defer func() {
		if err != nil {
			d.undo(ctx)
		}
		if errors.Is(err, core.ErrExists) {
			s.replica = nil // The store knows better.
		}
	}()
	for _, j := range group {
		j.outcome = outcome{}
		if j.err = d.admit(ctx, j); errors.Is(j.err, core.ErrStale) {
			return j.err
		}
	}
	if len(d.jobs) > 0 {
		return s.store(ctx, d)
	}
	if time.Now().Before(s.doubtUntil) {
		for _, j := range group {
			if j.sender != nil && asRefusal(j.err) != nil {
				j.err = errInDoubt // These may be the very ops of that commit.
			}
		}
	}
	return nil
}

func (s *space) store(ctx context.Context, d *draft) error {
	first, frontier := d.jobs[0], s.replica.Frontier()
	stamp := commit.Stamp{ID: frontier.Commit(), Device: first.by.Device.ID, Now: time.Now()}
	change, err := s.Record(ctx, stamp, d.before, d.edits())
	if err != nil {
		return err
	}
	change.Ops, change.Frontier, change.Manifests = d.logged, frontier.Encode(), d.claims
	news := stretch{from: s.head.Seq, at: core.Position{Epoch: change.Epoch, Seq: change.Seq, Commit: change.Commit, Time: change.Time}}
	apply := s.Apply
	if w := first.write; w != nil {
		first.result.At = news.at
		if change.Receipt, err = w.Receipt(first.result); err != nil {
			return err
		}
		if w.Apply != nil {
			apply = w.Apply
		}
	}
	if err := apply(ctx, d.before, change); err != nil {
		if errors.Is(err, core.ErrUnavailable) || ctx.Err() != nil {
			s.doubtUntil = time.Now().Add(doubtTime)
		}
		return err
	}
	for _, op := range d.logged {
		news.add(op.Data)
	}
	for _, j := range d.jobs {
		news.carry(j.sender, j.blobs)
	}
	s.advance(news)
	return nil
}
