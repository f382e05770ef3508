package past

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

const (
	// handful is the number of files from which work is taken for a program's.
	handful = 10
	// A pause parts earlier work from a burst only if it is standsOut times those within the burst,
	// and the burst has outnumbers times as many files.
	standsOut  = 2
	outnumbers = 3
	// The least pause after a few saves, and after a program's work.
	pauseAfterSaves   = time.Second
	pauseAfterProgram = 5 * time.Second

	// A run in which more nodes have changed is not searched, as commits wait meanwhile.
	maxRunNodes = 20_000
)

var errLongRun = errors.New("the run is too long to search")

// step is a commit of a run that overwrote or moved something.
type step struct {
	seq       int64
	committed time.Time
	moves     int
	// writes has each overwrite's modification time, or zero if that did not advance and so tells nothing.
	writes []time.Time
}

// Onset returns the last commit before the burst in a run, which may have begun with ordinary work.
// In doubt it is the earlier one: a rewind lists what it takes back, but not what it misses.
func (r Reader) Onset(ctx context.Context, run core.Tally) (int64, error) {
	steps, err := r.stepsAfter(ctx, run.RunFrom)
	if errors.Is(err, errLongRun) {
		return run.RunFrom, nil
	}
	for i := len(steps) - 1; i > 0; i-- {
		if pauseParts(steps[:i], steps[i:]) {
			return steps[i].seq - 1, nil
		}
	}
	return run.RunFrom, err
}

// stepsAfter follows each changed node back to a commit, and returns the steps in order.
func (r Reader) stepsAfter(ctx context.Context, from int64) (steps []step, err error) {
	states, count := map[int64][]core.Node{}, 0
	err = r.scan(ctx, changedAfter(from), func(page []core.Node) error {
		for _, n := range page {
			states[n.Seq] = append(states[n.Seq], n)
		}
		if count += len(page); count > maxRunNodes {
			return errLongRun
		}
		return nil
	})
	if err != nil || count == 0 {
		return nil, err
	}
	for seq := slices.Max(slices.Collect(maps.Keys(states))); seq > from; seq-- {
		s := step{seq: seq}
		for page := range slices.Chunk(states[seq], core.MaxRecords) {
			before, err := r.statesAt(ctx, seq-1, page)
			if err != nil {
				return nil, err
			}
			s.add(before, page)
			for _, n := range before {
				states[n.Seq] = append(states[n.Seq], n)
			}
		}
		if delete(states, seq); s.moves+len(s.writes) > 0 {
			steps = append(steps, s)
		}
	}
	slices.Reverse(steps)
	return steps, nil
}

func (s *step) add(before, after []core.Node) {
	now := make(map[core.NodeID]*core.Node, len(after))
	for i, n := range after {
		now[n.ID], s.committed = &after[i], n.Changed
	}
	for i, was := range before {
		is := now[was.ID]
		switch edit := (commit.Edit{Before: &before[i], After: is}); {
		case edit.Overwrites() && is.Version.ModTime > was.Version.ModTime:
			s.writes = append(s.writes, time.Unix(0, is.Version.ModTime))
		case edit.Overwrites():
			s.writes = append(s.writes, time.Time{})
		case edit.Moves():
			s.moves++
		}
	}
}

// pauseParts reports whether the later steps are new work. It goes by when files were written,
// since how they fall into commits depends on the network.
func pauseParts(earlier, later []step) bool {
	before, after := writesOf(earlier), writesOf(later)
	if len(after) < max(handful, outnumbers*len(before)) || after[0].IsZero() {
		return false
	}
	files, ended := len(before), time.Time{}
	for _, s := range earlier {
		if files += s.moves; s.moves > 0 {
			ended = s.committed
		}
	}
	if n := len(before); n > 0 && before[n-1].After(ended) {
		ended = before[n-1]
	}
	pause := after[0].Sub(ended)
	switch {
	case ended.IsZero(), pause/standsOut <= longestGap(after):
		return false
	case files >= handful:
		return pause >= pauseAfterProgram && pause/standsOut > longestGap(before)
	}
	// A shorter pause will do if the saves were on the server before the writing began.
	return pause >= pauseAfterSaves || after[0].After(earlier[len(earlier)-1].committed)
}

func writesOf(steps []step) (writes []time.Time) {
	for _, s := range steps {
		writes = append(writes, s.writes...)
	}
	slices.SortFunc(writes, time.Time.Compare)
	return writes
}

func longestGap(sorted []time.Time) (longest time.Duration) {
	for i := 1; i < len(sorted); i++ {
		longest = max(longest, sorted[i].Sub(sorted[i-1]))
	}
	return longest
}
