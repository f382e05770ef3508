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

// ApproveRunning hands an approval to the agent that is running, if there is one.
// It is passed on only if the set is one that waits.
func (h Home) ApproveRunning(set string) (status Status, running, approved bool, err error) {
	if status, err = h.Status(); err != nil || status.State == Stopped {
		return status, false, false, err
	}
	for _, waiting := range []*engine.DeleteSet{status.PendingDeletes, status.HeldDeletes} {
		if waiting != nil && waiting.Set == set {
			return status, true, true, writeDocument(h.path(approvalFile), namedSet{thisFormat, set})
		}
	}
	return status, true, false, nil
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
