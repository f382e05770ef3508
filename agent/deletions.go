package agent

import (
	"context"

	"github.com/craft-cloud/craft-cloud/engine"
)

// namedSet names the deletions that a person was last shown.
type namedSet struct {
	header
	Set string `json:"set"`
}

// NoteShown makes a set, which may be nil, the one that an approval without a name covers.
func (h Home) NoteShown(set *engine.DeleteSet) {
	if set != nil && set.Set != h.ShownSet() {
		_ = writeDocument(h.path(shownFile), namedSet{thisFormat, set.Set}) // on a full disk it can still be named
	}
}

// ShownSet names the deletions that the user was last shown as waiting, or is empty.
func (h Home) ShownSet() string {
	shown, _ := readDocument[namedSet](h.path(shownFile), "")
	return shown.Set
}

// Verdict is how the folder stands after a decision on deletions.
type Verdict struct {
	// Decided counts them. It is zero if the set was not one that waits.
	Decided int `json:"decided"`
	Standing
}

// ApproveDeletes lets a set of deletions go.
func (a *Agent) ApproveDeletes(ctx context.Context, set string) (Verdict, error) {
	// An approval lasts only as long as the engine does.
	if now, _ := a.board.read(); now.State == Paused {
		return Verdict{}, refuse(CodePaused, "syncing is paused, so nothing can be deleted; run `craft-cloud-agent resume` first")
	}
	return a.decide(ctx, (*engine.Engine).Approve, func(waiting string) bool { return waiting == set })
}

// RejectDeletes brings back the files of a set, or without a name those of the first set that waits.
func (a *Agent) RejectDeletes(ctx context.Context, set string) (Verdict, error) {
	return a.decide(ctx, (*engine.Engine).Reject, func(waiting string) bool { return set == "" || waiting == set })
}

func (a *Agent) decide(ctx context.Context, verdict func(*engine.Engine, string) bool, meant func(set string) bool) (v Verdict, err error) {
	v.Standing, err = a.carryOut(ctx, task{patience: briefPatience, after: func(_ context.Context, e *engine.Engine) error {
		report := e.Report()
		for _, waiting := range []*engine.DeleteSet{report.PendingDeletes, report.HeldDeletes} {
			if waiting != nil && meant(waiting.Set) && verdict(e, waiting.Set) {
				v.Decided = len(waiting.Paths)
				break
			}
		}
		return nil
	}})
	return v, err
}
