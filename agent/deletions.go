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

// NoteShown makes a set, which may be nil, the one that an approval without a name covers in a space.
func (h Home) NoteShown(in Space, set *engine.DeleteSet) {
	if set == nil || set.Set == h.ShownSet(in) {
		return
	}
	if s, err := h.space(in.Name); err == nil {
		_ = writeDocument(s.path(shownFile), namedSet{thisFormat, set.Set}) // on a full disk it can still be named
	}
}

// ShownSet names the deletions in a space that the user was last shown as waiting, or is empty.
func (h Home) ShownSet(in Space) string {
	s, err := h.space(in.Name)
	if err != nil {
		return ""
	}
	shown, _ := readDocument[namedSet](s.path(shownFile), "")
	return shown.Set
}

// Deletions are those that wait for the user.
type Deletions struct {
	Pending *engine.DeleteSet `json:"pending_deletes"`
	Held    *engine.DeleteSet `json:"held_deletes"`
}

// Deletions returns those of a space.
func (a *Agent) Deletions(ctx context.Context, space string) (Deletions, error) {
	w, err := a.workerOf(space)
	if err != nil {
		return Deletions{}, err
	}
	if w.shift != nil {
		w.glance(ctx)
	}
	report := w.lastReport()
	return Deletions{report.PendingDeletes, report.HeldDeletes}, nil
}

// Verdict is how the folder stands after a decision on deletions.
type Verdict struct {
	// Decided counts them. It is zero if the set was not one that waits.
	Decided int `json:"decided"`
	Standing
}

// ApproveDeletes lets a set of deletions go.
func (a *Agent) ApproveDeletes(ctx context.Context, space, set string) (Verdict, error) {
	w, err := a.workerOf(space)
	if err != nil {
		return Verdict{}, err
	}
	// An approval lasts only as long as the engine does.
	if w.shift != nil && w.board.read().State == Paused {
		return Verdict{}, refuse(CodePaused, "syncing is paused, so nothing can be deleted; run `craft-cloud-agent resume` first")
	}
	return w.decide(ctx, (*engine.Engine).Approve, func(waiting string) bool { return waiting == set })
}

// RejectDeletes brings back the files of a set, or without a name those of the first set that waits.
func (a *Agent) RejectDeletes(ctx context.Context, space, set string) (Verdict, error) {
	w, err := a.workerOf(space)
	if err != nil {
		return Verdict{}, err
	}
	return w.decide(ctx, (*engine.Engine).Reject, func(waiting string) bool { return set == "" || waiting == set })
}

func (w *worker) decide(ctx context.Context, verdict func(*engine.Engine, string) bool, meant func(set string) bool) (v Verdict, err error) {
	v.Standing, err = w.carryOut(ctx, task{patience: briefPatience, after: func(_ context.Context, e *engine.Engine) error {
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
