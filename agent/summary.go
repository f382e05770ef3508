package agent

import (
	"time"

	"github.com/dustin/go-humanize/english"
)

// judge answers "is my work safe?". It says yes only of what a running agent has seen.
func (s Status) judge() (safe bool, summary string) {
	since := "nothing has been synced yet"
	if !s.LastSynced.IsZero() {
		since = "work done since " + s.LastSynced.Local().Format(time.DateTime) + " may be only on this disk"
	}
	unsent := english.Plural(s.Unsent, "file is", "files are")
	switch {
	case s.Folder == "":
		return false, "Not safe: nothing syncs until this machine is signed in."
	case s.Problem != nil:
		return false, "Not safe: syncing needs you, and " + since + "."
	case s.OnHold && s.State != Syncing:
		return false, "Not safe: syncing is paused, and " + since + ". `craft-cloud-agent resume` goes on."
	case s.State == Stopped:
		return false, "Not known: the agent is not running, and " + since + ". `craft-cloud-agent run` or `sync` sends it."
	case s.State == Paused:
		return false, "Not safe: the error below has stopped syncing, and " + since + "."
	case s.State == Offline && s.Unsent > 0:
		return false, "Not safe yet: " + unsent + " only on this disk until the error below has passed."
	case s.State == Syncing && s.Unsent > 0:
		return false, "Not safe yet: " + unsent + " still to reach the server."
	case s.Unseen:
		return false, "Not known yet: the agent has yet to look at the latest changes."
	case len(s.Skipped) > 0:
		return false, "Not all safe: " + english.Plural(len(s.Skipped), "item", "") + " cannot sync, for the reasons below."
	case s.Unsent > 0:
		return false, "Not all safe: " + unsent + " only on this disk, for the reasons below."
	}
	if summary = "Your work is safe: all of it is on the server."; s.Polling != "" {
		summary = "Your work is safe as of the last look at the folder, which is polled."
	}
	switch {
	case s.PendingDeletes != nil || s.HeldDeletes != nil:
		summary += " Some deletions wait for you."
	case s.State == Offline:
		summary += " The agent is offline, and keeps trying."
	case s.State == Syncing:
		summary += " Other changes are still syncing."
	}
	return true, summary
}
