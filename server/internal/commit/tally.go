package commit

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	// runGap is the pause that ends a run of overwrites.
	runGap = time.Minute

	// A run is a burst above manyFiles, and from someFiles on if that is over largeShare percent.
	manyFiles  = 500
	someFiles  = 50
	largeShare = 20
)

// IsBurst reports whether the latest run has overwritten so many files that their owner should be told.
func IsBurst(tally core.Tally) bool {
	return tally.RunFiles > manyFiles || tally.RunFiles >= someFiles && 100*tally.RunFiles > largeShare*tally.Files
}

// InRun reports whether the latest run of overwrites is still going on at a commit.
func InRun(change core.ChangeSet) bool { return change.Time.Sub(change.Tally.RunTime) < runGap }

// CheckQuota refuses a commit that takes a space over its quota, or further over it.
func CheckQuota(space core.Space, after core.Tally) error {
	if space.Quota == 0 || after.Bytes <= max(space.Quota, space.Tally.Bytes) {
		return nil
	}
	quota := api.Quota{Used: space.Tally.Bytes, Limit: space.Quota}
	refusal := api.Errorf(api.CodeQuotaExceeded,
		"this needs %d more bytes and the account's quota has room for %d, so nothing was changed; delete some files, or ask the admin for a larger quota",
		after.Bytes-quota.Used, quota.Room())
	refusal.Quota = &quota
	return refusal
}

func isLiveFile(n *core.Node) bool { return n.Kind == core.KindFile && !n.Deleted }

func count(tally core.Tally, edits []Edit) core.Tally {
	for _, edit := range edits {
		if isLiveFile(edit.Before) {
			tally.Files--
			tally.Bytes -= edit.Before.Version.Size
		}
		if isLiveFile(edit.After) {
			tally.Files++
			tally.Bytes += edit.After.Version.Size
		}
	}
	return tally
}

// followRun adds a commit's overwrites to its tally. Only a file that is untouched since the
// run began counts or keeps the run going, so one that is saved all day does neither.
func followRun(change core.ChangeSet, edits []Edit) core.Tally {
	tally := change.Tally
	var overwritten, untouched int64
	for _, edit := range edits {
		if isLiveFile(edit.Before) && isLiveFile(edit.After) && edit.Before.Version.Manifest != edit.After.Version.Manifest {
			overwritten++
			if edit.Before.Seq <= tally.RunFrom {
				untouched++
			}
		}
	}
	// A small run must not hide the overwriting of files that came after it began.
	outgrown := overwritten > tally.RunFiles+untouched && !IsBurst(tally)
	switch {
	case overwritten > 0 && !InRun(change), outgrown:
		tally.RunFrom, tally.RunFiles, tally.RunTime = change.Seq-1, overwritten, change.Time
	case untouched > 0:
		tally.RunFiles, tally.RunTime = tally.RunFiles+untouched, change.Time
	}
	return tally
}
