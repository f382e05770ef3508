package agent

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// Rewinding is a request to put a path back as it was. It has one of Checkpoint and Time.
type Rewinding struct {
	Path       string    `json:"path"`
	Checkpoint string    `json:"checkpoint"`
	Time       time.Time `json:"time,omitzero"`
	// Plan is empty to learn what would change. That answer's plan then has exactly that done.
	Plan string `json:"plan"`
}

// Rewind tells what a rewind would change, or carries out a plan that the user has seen.
func (a *Agent) Rewind(ctx context.Context, in Rewinding) (done BroughtBack, err error) {
	p, err := a.past(ctx, in.Path)
	if err != nil {
		return done, err
	}
	rewind := api.Rewind{Path: p.path, Checkpoint: in.Checkpoint, Time: in.Time, Plan: in.Plan, DryRun: in.Plan == ""}
	if rewind.DryRun {
		done, err = p.sendWork(ctx)
	} else {
		rewind.ID, err = core.NewID[core.CommitID](), p.recall(ctx)
	}
	if err != nil {
		return done, err
	}
	outcome, err := p.remote.Rewind(ctx, rewind)
	if api.CodeOf(err) == api.CodeConflict && !rewind.DryRun {
		return done, refuse(CodeChanged, "files have changed since that list was made, so nothing was rewound; run the command again")
	}
	if done.Outcome = &outcome; err != nil || rewind.DryRun {
		return done, p.explain(err)
	}
	agreed, err := p.removedBy(ctx, outcome)
	if err != nil {
		p.log.Warn("the rewind's deletions may wait for approval here", "error", err)
	}
	done.Standing, err = p.receive(ctx, agreed)
	return done, err
}

// removedBy returns the files that a rewind deleted or emptied. It reads the
// commit back, since an outcome lists only its first changes.
func (p *past) removedBy(ctx context.Context, done api.Outcome) (nodes []core.NodeID, err error) {
	if len(done.Changes) == 0 {
		return nil, nil
	}
	changes, err := p.remote.Changes(ctx, done.Head.Seq-1, done.Head.Commit, false)
	for _, node := range changes.Nodes {
		if node.Seq == done.Head.Seq && node.Kind == core.KindFile && (node.Deleted || node.Version.Size == 0) {
			nodes = append(nodes, node.ID)
		}
	}
	return nodes, err
}
