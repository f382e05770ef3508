package past

import (
	"context"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// Target is an earlier commit whose tree is kept.
type Target struct {
	Seq  int64
	Time time.Time
	// Inexact means that a later commit would have been closer, but is thinned.
	Inexact bool
}

// AtCheckpoint returns the commit that a checkpoint names.
func (r Reader) AtCheckpoint(ctx context.Context, typed string) (Target, error) {
	record, err := r.commitAtCheckpoint(ctx, typed)
	return Target{Seq: record.Seq, Time: record.Time}, err
}

func (r Reader) commitAtCheckpoint(ctx context.Context, typed string) (core.CommitRecord, error) {
	name, err := CheckpointName(typed)
	if err != nil {
		return core.CommitRecord{}, err
	}
	checkpoints, err := r.store.Checkpoints(ctx, r.space.ID)
	if err != nil {
		return core.CommitRecord{}, err
	}
	i := slices.IndexFunc(checkpoints, func(c core.Checkpoint) bool { return c.Name == name })
	if i < 0 {
		return core.CommitRecord{}, NoCheckpoint(name)
	}
	return r.commit(ctx, checkpoints[i].Seq)
}

// NoCheckpoint is the refusal of a name that no checkpoint has.
func NoCheckpoint(name string) error {
	return api.Errorf(api.CodeNotFound, "there is no checkpoint named %q; list the checkpoints to see their names", name)
}

// AtTime returns the last kept commit that is not after a time.
func (r Reader) AtTime(ctx context.Context, at time.Time) (Target, error) {
	last, tooLate := int64(0), r.space.Head.Seq+1
	for tooLate-last > 1 {
		middle, err := r.commit(ctx, last+(tooLate-last)/2)
		switch {
		case err != nil:
			return Target{}, err
		case middle.Time.After(at):
			tooLate = middle.Seq
		default:
			last = middle.Seq
		}
	}
	kept, err := r.lastKept(ctx, 1, last)
	switch {
	case err != nil:
		return Target{}, err
	case kept.Seq == 0:
		return Target{}, r.tooEarly(ctx, last)
	}
	return Target{Seq: kept.Seq, Time: kept.Time, Inexact: kept.Seq < last}, nil
}

// tooEarly names the time of the first kept commit, which follows after.
func (r Reader) tooEarly(ctx context.Context, after int64) error {
	for ; after < r.space.Head.Seq; after += core.MaxRecords {
		records, err := r.store.ListCommits(ctx, r.space.ID, after, core.MaxRecords)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(records, func(c core.CommitRecord) bool { return !c.Thinned }); i >= 0 {
			roundedUp := records[i].Time.Add(time.Second - 1).Truncate(time.Second)
			refusal := api.Errorf(api.CodeNotFound, "the history does not reach back that far; the earliest time that works is %s", roundedUp.Format(time.RFC3339))
			refusal.Earliest = roundedUp
			return refusal
		}
	}
	return api.Errorf(api.CodeNotFound, "nothing has been synced yet, so there is no time to go back to")
}
