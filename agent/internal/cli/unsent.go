package cli

import (
	"os"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
)

// deletedHere reports whether something within scope was deleted or emptied on this disk, and waits
// for approval. The server still has it as it was, and so sees nothing to bring back.
func (v visit) deletedHere(standing agent.Standing, scope core.Path) bool {
	return standing.PendingDeletes != nil && slices.ContainsFunc(standing.PendingDeletes.Paths, func(path core.Path) bool {
		if !isWithin(path, scope) {
			return false
		}
		info, err := os.Lstat(v.OnDisk(path))
		return err != nil || info.Size() == 0
	})
}

// approveFirst ends a command that deletions are in the way of, with the two commands that do its work.
func (v visit) approveFirst(set *engine.DeleteSet, then string) error {
	v.out.paths("Waiting for approval to delete or empty "+english.Plural(len(set.Paths), "file", "")+":", set.Paths)
	v.out.line("Only what has reached the server's history can be brought back. Check the list, then run:")
	v.out.line("  craft-cloud-agent sync --approve-deletes=%s", set.Set)
	v.out.line("  craft-cloud-agent %s", then)
	return errDeletionsWait
}

// warnOfSkipped names what a change to the past does not reach on this disk.
func (v visit) warnOfSkipped(standing agent.Standing, scope core.Path) {
	skips := slices.DeleteFunc(slices.Clone(standing.Skipped), func(s engine.Skip) bool { return !overlaps(s.Path, scope) })
	v.out.skips("Not put back on this disk, since they are skipped and so stay as they are here:", skips)
}

func overlaps(a, b core.Path) bool { return isWithin(a, b) || isWithin(b, a) }
