package agent

import (
	"context"
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// PlanRewind tells what a rewind would change.
func (p *Past) PlanRewind(ctx context.Context, rewind api.Rewind) (api.Outcome, error) {
	rewind.DryRun = true
	plan, err := p.remote.Rewind(ctx, rewind)
	return plan, p.explain(err)
}

// Rewind carries out a plan that the user has seen, and nothing else.
func (p *Past) Rewind(ctx context.Context, rewind api.Rewind, plan api.Outcome) (api.Outcome, error) {
	rewind.ID, rewind.Plan = core.NewID[core.CommitID](), plan.Plan
	done, err := p.remote.Rewind(ctx, rewind)
	if api.CodeOf(err) == api.CodeConflict {
		return done, errors.New("files have changed since that list was made, so nothing was rewound; run the command again")
	}
	if err != nil {
		return done, p.explain(err)
	}
	if err := p.noteRewound(ctx, done.Head); err != nil {
		p.log.Warn("the rewind's deletions may wait for approval here", "error", err)
	}
	p.reviewBurst(ctx)
	return done, nil
}

// rewound holds the files that a rewind from this machine deleted or emptied. The user has agreed to that.
type rewound struct {
	header
	Seq   int64         `json:"seq"` // of its commit
	Nodes []core.NodeID `json:"nodes"`
}

// noteRewound reads the rewind's commit back, since an outcome lists only its first changes.
func (p *Past) noteRewound(ctx context.Context, commit core.Position) error {
	changes, err := p.remote.Changes(ctx, commit.Seq-1, commit.Commit, false)
	if err != nil {
		return err
	}
	note := rewound{header: thisFormat, Seq: commit.Seq}
	for _, node := range changes.Nodes {
		if node.Seq == commit.Seq && node.Kind == core.KindFile && (node.Deleted || node.Version.Size == 0) {
			note.Nodes = append(note.Nodes, node.ID)
		}
	}
	if len(note.Nodes) == 0 {
		return nil
	}
	return writeDocument(p.home.path(rewoundFile), note)
}

// takeRewound returns a rewind's files if its commit is among those up to seen.
// It uses the note up, so that no later deletion is approved by it.
func (h Home) takeRewound(seen int64) []core.NodeID {
	note, err := readDocument[rewound](h.path(rewoundFile), "")
	if err != nil || note.Seq > seen {
		return nil
	}
	_ = h.remove(rewoundFile) // the next rewind replaces it
	return note.Nodes
}
