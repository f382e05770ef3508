package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
)

// Counts is how much of each thing went.
type Counts struct {
	Checkpoints int `json:"checkpoints"`
	Commits     int `json:"commits"`
	States      int `json:"states"` // earlier states of files and folders
	Purged      int `json:"purged"` // files and folders in the trash
}

// Pass applies a policy to one space, once. Other passes and commits may run beside it,
// and it may be cut short anywhere.
type Pass struct {
	Policy Policy
	Lists  paged.Reader
	Space  core.SpaceID
	Now    time.Time
	DryRun bool
	Counts *Counts // is added to

	thinned spans
	spared  []core.StateKey // in a dry run, what would have gone
}

// Run marks commits as thinned, and only then removes what none of the others sees.
func (p *Pass) Run(ctx context.Context) error {
	thinned, err := p.thin(ctx)
	if err != nil {
		return fmt.Errorf("thin commits: %w", err)
	}
	if !p.DryRun {
		// A checkpoint made meanwhile has kept its commit from being marked.
		if thinned, err = p.readMarks(ctx); err != nil {
			return fmt.Errorf("list commits: %w", err)
		}
	}
	if err := p.prune(ctx, thinned); err != nil {
		return fmt.Errorf("remove old states: %w", err)
	}
	p.thinned = thinned
	slices.SortFunc(p.spared, core.StateKey.Compare)
	return nil
}

// WouldRemove reports whether a state is there only because the pass was a dry run.
func (p *Pass) WouldRemove(state core.Node) bool {
	_, found := slices.BinarySearchFunc(p.spared, state.StateKey(), core.StateKey.Compare)
	return found
}

// NextKept returns the first commit, from the one numbered seq on, that the pass did not leave thinned.
func (p *Pass) NextKept(seq int64) int64 { return p.thinned.firstOutside(seq) }

// pinned deletes the checkpoints that have expired, and returns the commits that stay at any age.
func (p *Pass) pinned(ctx context.Context) (map[int64]bool, error) {
	checkpoints, err := p.Lists.Store.Checkpoints(ctx, p.Space)
	if err != nil {
		return nil, err
	}
	pinned := map[int64]bool{}
	for _, checkpoint := range checkpoints {
		if !p.Policy.checkpointExpired(checkpoint, p.Now) {
			pinned[checkpoint.Seq] = true
			continue
		}
		if !p.DryRun {
			if err := p.Lists.Store.DeleteCheckpoint(ctx, p.Space, checkpoint.Name); err != nil && !errors.Is(err, core.ErrNotFound) {
				return nil, err
			}
		}
		p.Counts.Checkpoints++
	}
	return pinned, nil
}

// thin returns the commits that it expects to be marked now.
func (p *Pass) thin(ctx context.Context) (thinned spans, _ error) {
	space, err := p.Lists.Store.Space(ctx, p.Space)
	if err != nil {
		return nil, err
	}
	pinned, err := p.pinned(ctx)
	if err != nil {
		return nil, err
	}
	marks := batch[int64]{count: &p.Counts.Commits, write: func(seqs []int64) error {
		if p.DryRun {
			return nil
		}
		return p.Lists.Store.ThinCommits(ctx, p.Space, seqs)
	}}
	var commit core.CommitRecord
	err = p.Lists.Commits(ctx, p.Space, func(next core.CommitRecord) error {
		defer func() { commit = next }()
		switch {
		case commit.Thinned:
			thinned.add(commit.Seq)
			return nil
		case commit.Seq == 0, commit.Seq >= space.Head.Seq, pinned[commit.Seq], p.Policy.keeps(commit.Time, next.Time, p.Now):
			return nil
		}
		thinned.add(commit.Seq)
		return marks.add(commit.Seq)
	})
	if err != nil {
		return nil, err
	}
	return thinned, marks.flush()
}

func (p *Pass) readMarks(ctx context.Context) (thinned spans, err error) {
	err = p.Lists.Commits(ctx, p.Space, func(commit core.CommitRecord) error {
		if commit.Thinned {
			thinned.add(commit.Seq)
		}
		return nil
	})
	return thinned, err
}

// batch gathers writes into lists as long as a store takes.
type batch[T any] struct {
	write   func([]T) error
	count   *int
	pending []T
}

func (b *batch[T]) add(item T) error {
	if b.pending = append(b.pending, item); len(b.pending) < core.MaxRecords {
		return nil
	}
	return b.flush()
}

func (b *batch[T]) flush() error {
	if len(b.pending) == 0 {
		return nil
	}
	if err := b.write(b.pending); err != nil {
		return err
	}
	*b.count += len(b.pending)
	b.pending = nil
	return nil
}
