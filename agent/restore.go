package agent

import (
	"context"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// Restoring is a request to bring something back.
type Restoring struct {
	Path string `json:"path"`
	// Version is a full or a short ID. Without one, the path comes out of the trash.
	Version string `json:"version"`
	// All brings back all that the trash has from a folder, and not only what went with it.
	All bool `json:"all"`
	// As is the absolute path of a copy to save instead.
	As string `json:"as"`
}

// BroughtBack is what a restore or a rewind did, or would do.
type BroughtBack struct {
	// Outcome is absent if the server had nothing to do.
	Outcome *api.Outcome     `json:"outcome,omitempty"`
	Version *api.PastVersion `json:"version,omitempty"`
	// Recalled were deleted on this disk, and waited for approval. They come back instead.
	Recalled []core.Path `json:"recalled,omitempty"`
	// Hasty means that a running agent had not finished sending the work done here.
	Hasty bool `json:"hasty,omitzero"`
	// Standing is absent for a copy.
	Standing *Standing `json:"standing,omitempty"`
}

// Restore makes a version current, takes something out of the trash, or saves a copy.
func (a *Agent) Restore(ctx context.Context, in Restoring) (done BroughtBack, err error) {
	if in.Path == "" {
		return done, refuse(CodeBadRequest, "the path is missing")
	}
	if in.All && (in.As != "" || in.Version != "") {
		return done, refuse(CodeBadRequest, "all is for a folder, and goes with neither a version nor a copy")
	}
	p, err := a.past(ctx, in.Path)
	if err != nil {
		return done, err
	}
	if in.As != "" {
		done.Version, err = p.saveCopy(ctx, in.Version, in.As)
		return done, err
	}
	if done, err = p.sendWork(ctx); err != nil {
		return done, err
	}
	restore := api.Restore{ID: core.NewID[core.CommitID](), All: in.All}
	node, err := p.toRestore(ctx, in, &done)
	if err == nil {
		err = p.recall(ctx)
	}
	if err != nil {
		return done, err
	}
	if done.Version != nil {
		restore.Version = done.Version.ID
	}
	if !node.IsZero() {
		outcome, err := p.remote.Restore(ctx, node, restore)
		if done.Outcome = &outcome; err != nil {
			return done, p.explain(err)
		}
	}
	done.Standing, err = p.receive(ctx, nil)
	return done, err
}

// toRestore returns the node for the server to restore, or none if recalling its deletion is enough.
func (p *past) toRestore(ctx context.Context, in Restoring, done *BroughtBack) (node core.NodeID, err error) {
	if in.Version != "" {
		history, err := p.history(ctx)
		if err == nil {
			done.Version, err = history.pick(in.Version)
		}
		return history.node, err
	}
	switch found, err := p.find(ctx); {
	case err != nil, found.Deleted, found.Kind == core.KindDir && in.All:
		return found.Node, err
	case len(done.Recalled) > 0:
		return node, nil
	case found.Kind == core.KindFile:
		return node, refuse(CodeBadRequest, "%s is not in the trash; to go back to an earlier version, add one from `craft-cloud-agent history`", p.onDisk())
	}
	return node, refuse(CodeBadRequest, "%s is not in the trash; add --all to bring back all that was deleted from it", p.onDisk())
}

// sendWork comes before a change to the past, so that work done here is part of it.
func (p *past) sendWork(ctx context.Context) (so BroughtBack, err error) {
	standing, err := p.carryOut(ctx, task{patience: longPatience, after: func(_ context.Context, e *engine.Engine) error {
		so.Recalled = e.DeletedHere(p.path)
		return nil
	}})
	so.Standing, so.Hasty = &standing, standing.Behind != ""
	return so, err
}

// recall calls off the deletions that wait within the path. The server knows nothing of them.
func (p *past) recall(ctx context.Context) error {
	if p.lastReport().PendingDeletes == nil {
		return nil
	}
	return p.withEngine(ctx, func(_ context.Context, e *engine.Engine) error {
		e.Recall(p.path)
		return nil
	})
}

// receive brings a change that the server has made to this disk, with the deletions that the user has agreed to.
func (p *past) receive(ctx context.Context, agreed []core.NodeID) (*Standing, error) {
	standing, err := p.carryOut(ctx, task{patience: longPatience, before: func(ctx context.Context, e *engine.Engine) error {
		if len(agreed) > 0 && e.CatchUp(ctx) == nil { // if not, they wait for approval
			e.ApproveArrivals(agreed)
		}
		return nil
	}})
	if err != nil {
		err = fmt.Errorf("that is done on the server, and arrives here with the next sync; this one failed: %w", err)
	}
	return &standing, err
}
