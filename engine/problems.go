package engine

import (
	"errors"
	"io/fs"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

// The longest that a node with a problem is left alone.
const (
	maxRetry  = 5 * time.Minute
	roomRetry = 15 * time.Second // asking a disk for its room costs next to nothing
)

// problems are the nodes whose last step failed. All else goes on meanwhile.
type problems struct {
	byNode map[core.NodeID]problem
	retry  alarms
	// surprises counts, in a one-off sync, how often each node was not as last seen.
	// Nothing resets it, so that the sync ends even if a file never stops changing.
	surprises map[core.NodeID]int
	// freshTries counts, until a node is in sync, the refusals that were answered by starting over.
	freshTries map[core.NodeID]int
	// withdrawals counts how often the server has refused a change that the remote had accepted.
	withdrawals map[core.NodeID]int
}

func newProblems() problems {
	return problems{
		byNode: map[core.NodeID]problem{}, surprises: map[core.NodeID]int{},
		freshTries: map[core.NodeID]int{}, withdrawals: map[core.NodeID]int{},
	}
}

type problem struct {
	err      error
	attempts int
}

// maxSurprises is more than a file that is saved a few times during a sync can cause.
const maxSurprises = 3

func (p *problems) restless(id core.NodeID) bool { return p.surprises[id] > maxSurprises }

func (p *problems) clear(id core.NodeID) {
	delete(p.byNode, id)
	p.retry.cancel(id)
}

// surprising reports whether an error means that the disk is not as it was last seen.
func surprising(err error) bool {
	for _, sign := range []error{transfer.ErrChanged, fs.ErrNotExist, fs.ErrExist, core.ErrNotDir, core.ErrNotFile, core.ErrNotEmpty} {
		if errors.Is(err, sign) {
			return true
		}
	}
	return false
}

// maxFreshTries outlasts any bad luck with the server's collector.
const maxFreshTries = 5

// tryAfresh follows a refusal that starting over should mend, as when the server has
// collected a blob that the step relied on. If those go on, the node is left for later.
func (e *Engine) tryAfresh(id core.NodeID, refusal error) {
	if e.problems.freshTries[id]++; e.problems.freshTries[id] > maxFreshTries {
		e.stumble(id, refusal)
	}
}

// stumble notes that a step for a node failed at the given paths, and when to try again.
func (e *Engine) stumble(id core.NodeID, err error, paths ...core.Path) {
	attempts := e.problems.byNode[id].attempts
	delay := min(settleWindow<<min(attempts, 8), maxRetry)
	switch {
	case surprising(err):
		for _, path := range paths {
			e.Notice(core.Hint{Path: path, Kind: core.HintLost})
		}
		if !e.Continuous {
			e.problems.surprises[id]++
		}
		if attempts < 2 && !e.problems.restless(id) {
			delay = 0 // a fresh look nearly always explains it
		}
	case errors.Is(err, transfer.ErrWriter), errors.Is(err, core.ErrInUse):
		delay = settleWindow // nothing tells when a program lets go
	case errors.Is(err, core.ErrNoSpace) && attempts > 0:
		delay = min(delay, roomRetry)
	case errors.Is(err, ErrAway):
		delay = maxRetry
	case attempts == 0:
		e.Log.Warn("skipped for now", "path", e.trees.ShownPath(id), "error", err)
	}
	if remote := e.trees.Remote.Get(id); attempts == 0 && remote != nil && names.IsRules(remote.Name) {
		e.lookAgain(e.trees.ShownPath(id)) // what waited for these rules needs another round
	}
	e.problems.byNode[id] = problem{err: err, attempts: attempts + 1}
	e.problems.retry.set(id, e.Now().Add(delay))
	if delay == 0 {
		e.problems.retry.next = time.Unix(0, 0)
	}
}
