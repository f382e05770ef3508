package agent

import (
	"os"

	"github.com/craft-cloud/craft-cloud/engine"
)

// namedSet names a set of deletions: the one last shown, or one that is approved.
type namedSet struct {
	header
	Set string `json:"set"`
}

func (h Home) noteShown(set *engine.DeleteSet) error {
	if set == nil || set.Set == h.ShownSet() {
		return nil
	}
	return writeDocument(h.path(shownFile), namedSet{thisFormat, set.Set})
}

// ShownSet names the deletions that the user was last shown as waiting, or is empty.
func (h Home) ShownSet() string {
	shown, _ := readDocument[namedSet](h.path(shownFile), "")
	return shown.Set
}

// Running reports whether `run` is at work from the home.
func (h Home) Running() bool {
	saved, _ := h.savedStatus()
	return saved.Continuous && saved.State != Stopped && h.locked()
}

// Approve hands an approval to the agent that is running, if the set is one that
// waits. Otherwise the caller is to show what does wait.
func (h Home) Approve(set string) (approved bool, err error) {
	saved, _ := h.savedStatus()
	for _, waiting := range []*engine.DeleteSet{saved.PendingDeletes, saved.HeldDeletes} {
		if waiting != nil && waiting.Set == set {
			return true, writeDocument(h.path(approvalFile), namedSet{thisFormat, set})
		}
	}
	return false, nil
}

// takeApproval returns the set that an approval names, or "", and uses it up.
// It is renamed first, so that a newer one is never removed unread.
func (h Home) takeApproval() string {
	const taken = approvalFile + ".taken"
	if os.Rename(h.path(approvalFile), h.path(taken)) != nil {
		return ""
	}
	approval, _ := readDocument[namedSet](h.path(taken), "")
	_ = h.remove(taken) // the next one replaces it
	return approval.Set
}
