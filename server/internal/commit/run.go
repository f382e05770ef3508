package commit

import (
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	// runGap is the pause that ends a run of overwrites.
	runGap = time.Minute
	// slowestPace is how long each file keeps a run going until it is a burst. Slower work
	// falls behind and ends its run, so a day of ordinary saves never adds up to one.
	slowestPace = 15 * time.Second

	// A run is a burst above manyFiles, and from someFiles on if that is over largeShare percent.
	manyFiles  = 500
	someFiles  = 50
	largeShare = 20
)

// IsBurst reports whether the latest run has overwritten so many files that their owner should be told.
func IsBurst(tally core.Tally) bool {
	return tally.RunFiles > manyFiles || tally.RunFiles >= someFiles && 100*tally.RunFiles > largeShare*tally.Files
}

// InRun reports whether the latest run of overwrites is still going on at a time.
func InRun(tally core.Tally, now time.Time) bool { return now.Sub(tally.RunTime) < runGap }

// WithoutRun returns a tally in which the next overwrite begins a new run.
func WithoutRun(tally core.Tally) core.Tally {
	return core.Tally{Files: tally.Files, Bytes: tally.Bytes}
}

// Overwrites reports whether an edit gives a file other content.
func (e Edit) Overwrites() bool {
	return isLiveFile(e.Before) && isLiveFile(e.After) && e.Before.Version.Manifest != e.After.Version.Manifest
}

// Moves reports whether an edit takes a file or a folder to another place.
func (e Edit) Moves() bool {
	return !e.Before.ID.IsZero() && !e.Before.Deleted && !e.After.Deleted && e.Before.Place != e.After.Place
}

// Revisited lists the files that a request updates and that have already changed in the run under way.
func Revisited(request Request, view core.TreeView) (ids []core.NodeID) {
	tally := view.Space.Tally
	if !InRun(tally, request.Now) {
		return nil
	}
	changed := map[core.NodeID]bool{}
	for _, n := range view.Nodes {
		if n.Seq > tally.RunFrom {
			changed[n.ID] = true
		}
	}
	for _, op := range request.Ops {
		if op.Kind == api.OpUpdate && changed[op.Node] {
			ids = append(ids, op.Node)
		}
	}
	return distinct(ids)
}

// Repeats reports whether a request updates a file that the run has not only moved, but written.
func Repeats(request Request, revisited []core.NodeID) bool {
	old := versionsByNode(request.BeforeRun)
	written := map[core.NodeID]bool{}
	for _, id := range revisited {
		written[id] = true
	}
	return slices.ContainsFunc(request.Ops, func(op api.Op) bool {
		return op.Kind == api.OpUpdate && written[op.Node] && old[op.Node].ID != op.Base
	})
}

func versionsByNode(nodes []core.Node) map[core.NodeID]core.Version {
	versions := make(map[core.NodeID]core.Version, len(nodes))
	for _, n := range nodes {
		versions[n.ID] = n.Version
	}
	return versions
}

// followRun adds a commit's overwrites to its tally. Only a file that still has its content from
// before the run counts or keeps the run going, so one that is saved all day does neither.
// Moves open a run but do not count, since a file that is renamed and overwritten moves first.
func followRun(change core.ChangeSet, edits []Edit, beforeRun []core.Node) core.Tally {
	tally, old := change.Tally, versionsByNode(beforeRun)
	var overwritten, fresh, moved, freshlyMoved int64
	for _, edit := range edits {
		untouched := edit.Before.Seq <= tally.RunFrom
		switch {
		case edit.Overwrites():
			if overwritten++; untouched || old[edit.Before.ID].Manifest == edit.Before.Version.Manifest {
				fresh++
			}
		case edit.Moves():
			if moved++; untouched {
				freshlyMoved++
			}
		}
	}
	// A small run must not hide the overwriting of files that came after it began.
	outgrown := overwritten > max(tally.RunFiles, 1)+fresh && !IsBurst(tally)
	switch {
	case overwritten+moved > 0 && !InRun(tally, change.Time), outgrown:
		tally.RunFrom, tally.RunFiles, tally.RunTime = change.Seq-1, overwritten, change.Time
	case fresh+freshlyMoved > 0:
		tally.RunFiles += fresh
		tally.RunTime = tally.RunTime.Add(time.Duration(fresh+freshlyMoved) * slowestPace)
		if IsBurst(tally) || tally.RunTime.After(change.Time) {
			tally.RunTime = change.Time
		}
	}
	return tally
}
