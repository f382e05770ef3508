package commit

import (
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// CheckQuota refuses a commit that takes a space over its quota, or further over it.
func CheckQuota(space core.Space, after core.Tally) error {
	if space.Quota == 0 || after.Bytes <= max(space.Quota, space.Tally.Bytes) {
		return nil
	}
	quota := api.Quota{Used: space.Tally.Bytes, Limit: space.Quota}
	refusal := api.Errorf(api.CodeQuotaExceeded,
		"this needs %d more bytes and the quota has room for %d, so nothing was changed; delete some files, or ask the admin for a larger quota",
		after.Bytes-quota.Used, quota.Room())
	refusal.Quota = &quota
	return refusal
}

func isLiveFile(n *core.Node) bool { return n.Kind == core.KindFile && !n.Deleted }

// Count returns the files and bytes that edits leave.
func Count(tally core.Tally, edits []Edit) core.Tally {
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
