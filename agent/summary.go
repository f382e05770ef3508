package agent

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

// grade ranks the answers to "is my work safe?", from the worst.
type grade int

const (
	notSafe grade = iota
	notSafeYet
	notKnown
	safeWithRemark
	safe
)

// judgeAll answers for the space that is worst off, and names any others that are not safe.
func judgeAll(spaces []SpaceStatus, onHold bool) (allSafe bool, summary string) {
	worst := slices.MinFunc(spaces, func(a, b SpaceStatus) int {
		first, _ := a.judge(onHold)
		second, _ := b.judge(onHold)
		return cmp.Compare(first, second)
	})
	if worst.Safe || len(spaces) == 1 {
		return worst.Safe, worst.Summary
	}
	var others []string
	for _, s := range spaces {
		if !s.Safe && s.Name != worst.Name {
			others = append(others, s.Name)
		}
	}
	if summary = strings.Replace(worst.Summary, ":", " in "+worst.Name+":", 1); len(others) > 0 {
		summary += " See also " + english.WordSeries(others, "and") + "."
	}
	return false, summary
}

// judge says yes only of what a running agent has seen, and the server has acknowledged.
func (a Activity) judge(onHold bool) (_ grade, summary string) {
	since := "nothing has been synced yet"
	if !a.LastSynced.IsZero() {
		since = "work done since " + a.LastSynced.Local().Format(time.DateTime) + " may be only on this disk"
	}
	unsent := english.Plural(a.Unsent, "file is", "files are")
	outbox := english.Plural(a.Outbox, "change is", "changes are")
	switch {
	case a.Problem != nil:
		return notSafe, "Not safe: syncing needs you, and " + since + "."
	case onHold && a.State != Syncing:
		return notSafe, "Not safe: syncing is paused, and " + since + ". `craft-cloud-agent resume` goes on."
	case a.State == Stopped && a.Outbox > 0:
		return notSafe, "Not safe: " + outbox + " only in the outbox, and the agent is not running. `craft-cloud-agent run` or `sync` sends it."
	case a.State == Stopped:
		return notKnown, "Not known: the agent is not running, and " + since + ". `craft-cloud-agent run` or `sync` sends it."
	case a.State == Paused:
		return notSafe, "Not safe: the error below has stopped syncing, and " + since + "."
	case a.OverLimit:
		return notSafe, "Not safe: the outbox is past the offline limit, so new work stays in its files until the server is back."
	case a.State == Offline && a.Outbox > 0:
		return notSafeYet, "Not safe yet: " + outbox + " only in the outbox until the error below has passed."
	case a.State == Offline && a.Unsent > 0:
		return notSafeYet, "Not safe yet: " + unsent + " only on this disk until the error below has passed."
	case a.State == Syncing && a.Unsent > 0:
		return notSafeYet, "Not safe yet: " + unsent + " still to reach the server."
	case a.Outbox > 0:
		return notSafeYet, "Not safe yet: " + outbox + " still to reach the server."
	case a.Unseen:
		return notKnown, "Not known yet: the agent has yet to look at the latest changes."
	case len(a.Skipped) > 0:
		return notSafeYet, "Not all safe: " + english.Plural(len(a.Skipped), "item", "") + " cannot sync, for the reasons below."
	case a.Unsent > 0:
		return notSafeYet, "Not all safe: " + unsent + " only on this disk, for the reasons below."
	}
	if summary = "Your work is safe: all of it is on the server."; a.Polling != "" {
		summary = "Your work is safe as of the last look at the folder, which is polled."
	}
	switch {
	case a.PendingDeletes != nil || a.HeldDeletes != nil:
		summary += " Some deletions wait for you."
	case a.State == Offline:
		summary += " The agent is offline, and keeps trying."
	case a.State == Syncing:
		summary += " Other changes are still syncing."
	case a.Polling == "":
		return safe, summary
	}
	return safeWithRemark, summary
}
