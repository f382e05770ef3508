package past

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	maxNameBytes   = 100
	maxCheckpoints = 1000 // of people's own, in one space
	burstShownFor  = 7 * 24 * time.Hour
)

// serversName matches the names that [BeforeBurst] and [BeforeRewind] give.
var serversName = regexp.MustCompile(`^before-(overwrites-\d+|rewind-\d+-[0-9a-f]{4})$`)

// BurstName names the checkpoint of a run. Every process gives it the same name, so there is only one.
func BurstName(run core.Tally) string { return fmt.Sprintf("before-overwrites-%d", run.RunFrom) }

// BeforeBurst returns the checkpoint of a run whose burst followed the commit numbered seq.
func BeforeBurst(run core.Tally, seq int64, now time.Time) core.Checkpoint {
	return core.Checkpoint{Name: BurstName(run), Seq: seq, Created: now, Cause: core.CauseBurst}
}

// BeforeRewind returns the checkpoint that undoes a rewind. Its name differs from that of a
// rival for the same sequence number, so that the loser can take its own away.
func BeforeRewind(rewind core.Position) core.Checkpoint {
	name := fmt.Sprintf("before-rewind-%d-%x", rewind.Seq-1, rewind.Commit[len(rewind.Commit)-2:])
	return core.Checkpoint{Name: name, Seq: rewind.Seq - 1, Created: rewind.Time, Cause: core.CauseRewind}
}

// Burst returns the checkpoint of the latest burst, unless that is old or a rewind followed it.
func Burst(checkpoints []core.Checkpoint, head core.Position, now time.Time) *core.Checkpoint {
	var latest core.Checkpoint
	for _, c := range checkpoints {
		// A checkpoint at the head is that of a rewind which has not happened.
		if c.Cause != "" && c.Seq < head.Seq && c.Seq >= latest.Seq {
			latest = c
		}
	}
	if latest.Cause != core.CauseBurst || now.Sub(latest.Created) >= burstShownFor {
		return nil
	}
	return &latest
}

// CheckpointName returns a name as it is stored, or says why no checkpoint can have it.
func CheckpointName(typed string) (string, error) {
	name := norm.NFC.String(typed)
	switch {
	case strings.TrimSpace(name) == "":
		return "", api.Errorf(api.CodeInvalid, "a checkpoint needs a name")
	case len(name) > maxNameBytes:
		return "", api.Errorf(api.CodeInvalid, "a checkpoint's name has at most %d bytes, and this one has %d; shorten it", maxNameBytes, len(name))
	case !utf8.ValidString(name) || strings.ContainsFunc(name, isUnprintable):
		return "", api.Errorf(api.CodeInvalid, "a checkpoint's name is printable text, which %q is not; type it again", name)
	}
	return name, nil
}

// isUnprintable allows joiners, which emoji and Persian need.
func isUnprintable(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }

// CheckNewCheckpoint says why a person may not add a checkpoint of that name to the others.
func CheckNewCheckpoint(name string, others []core.Checkpoint) error {
	if serversName.MatchString(name) {
		return api.Errorf(api.CodeInvalid, "the server gives names such as %q to its own checkpoints; choose another", name)
	}
	if name == api.Head {
		return api.Errorf(api.CodeInvalid, "%q stands for the newest version; choose another name", name)
	}
	own := slices.DeleteFunc(slices.Clone(others), func(c core.Checkpoint) bool { return c.Cause != "" })
	if len(own) >= maxCheckpoints {
		return api.Errorf(api.CodeTooLarge, "the space already has %d checkpoints, which is the limit; delete one first", maxCheckpoints)
	}
	return nil
}
