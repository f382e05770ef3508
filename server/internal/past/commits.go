package past

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// commit returns a commit's record. That of the empty tree is zero.
func (r Reader) commit(ctx context.Context, seq int64) (core.CommitRecord, error) {
	if seq == 0 {
		return core.CommitRecord{}, nil
	}
	records, err := r.store.ListCommits(ctx, r.space.ID, seq-1, 1)
	switch {
	case err != nil:
		return core.CommitRecord{}, err
	case len(records) == 0 || records[0].Seq != seq:
		return core.CommitRecord{}, core.ErrStale
	}
	return records[0], nil
}

// checkKept is core.ErrStale if a commit is thinned, so that what was read at it may be wrong.
func (r Reader) checkKept(ctx context.Context, seq int64) error {
	record, err := r.commit(ctx, seq)
	if err == nil && record.Thinned {
		return core.ErrStale
	}
	return err
}

// lastKept returns the newest kept commit from first to last, or else a zero record.
func (r Reader) lastKept(ctx context.Context, first, last int64) (core.CommitRecord, error) {
	for count := int64(1); last >= first; last, count = last-count, min(4*count, core.MaxRecords) {
		count = min(count, last-first+1)
		records, err := r.store.ListCommits(ctx, r.space.ID, last-count, int(count))
		if err != nil {
			return core.CommitRecord{}, err
		}
		for _, record := range slices.Backward(records) {
			if !record.Thinned {
				return record, nil
			}
		}
	}
	return core.CommitRecord{}, nil
}

// commitsUpTo returns the page of commits that ends with the one numbered end.
func (r Reader) commitsUpTo(ctx context.Context, end int64) ([]core.CommitRecord, error) {
	count := min(end, core.MaxRecords)
	return r.store.ListCommits(ctx, r.space.ID, end-count, int(count))
}
