// Package control is the agent's local API, which docs/apps.md describes.
//
// Each call is declared once. The server mounts it, and a [Conn] makes it: over
// HTTP while an agent is at work, and otherwise in this process.
package control

import (
	"context"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/engine"
)

// The bodies that the agent's own types do not cover.
type (
	// Nothing is an empty object.
	Nothing struct{}
	// Choosing names a space. Here and below, none means the first.
	Choosing struct {
		Space string `json:"space"`
	}
	// Keeping pins a path or makes it cloud-only.
	Keeping struct {
		Path string      `json:"path"`
		Kept engine.Kept `json:"kept"`
	}
	// Resolving ends a conflict.
	Resolving struct {
		Path string `json:"path"`
		Keep string `json:"keep"`
	}
	// Deciding names a set of deletions.
	Deciding struct {
		Space string `json:"space"`
		Set   string `json:"set"`
	}
	// Hint names what a program has finished saving.
	Hint struct {
		Paths []string `json:"paths"`
	}
	// HintTaken says whether that is being sent now.
	HintTaken struct {
		Taken bool `json:"taken"`
	}
	// Limiting sets the rate, as a person writes it.
	Limiting struct {
		Rate string `json:"rate"`
	}
	// Named is about one checkpoint.
	Named struct {
		Space string `json:"space"`
		Name  string `json:"name"`
	}
)

// The calls that only read.
var (
	Status         = view("status", (*agent.Agent).Status)
	Spaces         = view("spaces", (*agent.Agent).Spaces)
	Explain        = query("explain", "path", (*agent.Agent).Explain)
	Ignored        = query("ignored", "path", (*agent.Agent).Ignored)
	List           = query("folders", "path", (*agent.Agent).List)
	History        = query("history", "path", (*agent.Agent).History)
	Trash          = query("trash", "space", (*agent.Agent).Trash)
	Checkpoints    = query("checkpoints", "space", (*agent.Agent).Checkpoints)
	Conflicts      = query("conflicts", "space", (*agent.Agent).Conflicts)
	PendingDeletes = query("pending-deletes", "space", (*agent.Agent).Deletions)
)

// The calls that change something.
var (
	Login  = command("login", (*agent.Agent).Login)
	Logout = command("logout", func(a *agent.Agent, ctx context.Context, in agent.SignOut) (Nothing, error) {
		return Nothing{}, a.Logout(ctx, in)
	})
	Add    = command("spaces", (*agent.Agent).Add)
	Remove = command("spaces/remove", (*agent.Agent).Remove)
	Verify = command("verify", func(a *agent.Agent, ctx context.Context, in Choosing) (agent.Verified, error) {
		return a.Verify(ctx, in.Space)
	})
	Hydrate = command("hydrate", func(a *agent.Agent, ctx context.Context, in Choosing) (Nothing, error) {
		return Nothing{}, a.Hydrate(ctx, in.Space)
	})
	Sync = command("sync", func(a *agent.Agent, ctx context.Context, _ Nothing) (agent.Standing, error) {
		return a.CatchUp(ctx)
	})
	Pause = command("pause", func(a *agent.Agent, ctx context.Context, _ Nothing) (Nothing, error) {
		return Nothing{}, a.Pause(ctx)
	})
	Resume = command("resume", func(a *agent.Agent, ctx context.Context, _ Nothing) (Nothing, error) {
		return Nothing{}, a.Resume(ctx)
	})
	Limit = command("limit", func(a *agent.Agent, _ context.Context, in Limiting) (agent.Limit, error) {
		return a.SetLimit(in.Rate)
	})
	Saved = command("saved", func(a *agent.Agent, ctx context.Context, in Hint) (HintTaken, error) {
		taken, err := a.Saved(ctx, in.Paths)
		return HintTaken{taken}, err
	})
	Keep = command("folders", func(a *agent.Agent, ctx context.Context, in Keeping) (agent.Standing, error) {
		return a.Keep(ctx, in.Path, in.Kept)
	})
	Resolve = command("conflicts/resolve", func(a *agent.Agent, ctx context.Context, in Resolving) (agent.Resolved, error) {
		return a.Resolve(ctx, in.Path, in.Keep)
	})
	Approve = command("pending-deletes/approve", func(a *agent.Agent, ctx context.Context, in Deciding) (agent.Verdict, error) {
		return a.ApproveDeletes(ctx, in.Space, in.Set)
	})
	Reject = command("pending-deletes/reject", func(a *agent.Agent, ctx context.Context, in Deciding) (agent.Verdict, error) {
		return a.RejectDeletes(ctx, in.Space, in.Set)
	})
	Restore        = command("restore", (*agent.Agent).Restore)
	Rewind         = command("rewind", (*agent.Agent).Rewind)
	MakeCheckpoint = command("checkpoints", func(a *agent.Agent, ctx context.Context, in Named) (agent.NewCheckpoint, error) {
		return a.MakeCheckpoint(ctx, in.Space, in.Name)
	})
	DeleteCheckpoint = command("checkpoints/delete", func(a *agent.Agent, ctx context.Context, in Named) (Nothing, error) {
		return Nothing{}, a.DeleteCheckpoint(ctx, in.Space, in.Name)
	})
)
