// Package control is the agent's local API, which docs/control.md describes.
//
// Each call is declared once. The server mounts it, and a [Conn] makes it: over
// HTTP while an agent is at work, and otherwise in this process.
package control

import (
	"context"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// The bodies that the agent's own types do not cover.
type (
	// Nothing is an empty object.
	Nothing struct{}
	// SignOut asks to sign out.
	SignOut struct {
		Local bool `json:"local"`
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
	// ConflictList is the conflict copies on this disk.
	ConflictList struct {
		Conflicts []engine.ConflictCopy `json:"conflicts"`
	}
	// Deletions are those that wait for the user.
	Deletions struct {
		Pending *engine.DeleteSet `json:"pending_deletes"`
		Held    *engine.DeleteSet `json:"held_deletes"`
	}
	// Deciding names a set of deletions.
	Deciding struct {
		Set string `json:"set"`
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
		Name string `json:"name"`
	}
)

// The calls that only read.
var (
	Status = query("status", func(a *agent.Agent, ctx context.Context, _ string) (agent.Status, error) {
		return a.Status(ctx)
	})
	Explain = query("explain", (*agent.Agent).Explain)
	Ignored = query("ignored", (*agent.Agent).Ignored)
	List    = query("folders", (*agent.Agent).List)
	History = query("history", (*agent.Agent).History)
	Trash   = query("trash", func(a *agent.Agent, ctx context.Context, _ string) (agent.Trash, error) {
		return a.Trash(ctx)
	})
	Checkpoints = query("checkpoints", func(a *agent.Agent, ctx context.Context, _ string) (api.Checkpoints, error) {
		return a.Checkpoints(ctx)
	})
	Conflicts = query("conflicts", func(a *agent.Agent, ctx context.Context, _ string) (ConflictList, error) {
		report, err := a.Report(ctx)
		return ConflictList{report.Conflicts}, err
	})
	PendingDeletes = query("pending-deletes", func(a *agent.Agent, ctx context.Context, _ string) (Deletions, error) {
		status, err := a.Status(ctx)
		return Deletions{status.PendingDeletes, status.HeldDeletes}, err
	})
)

// The calls that change something.
var (
	Login  = command("login", (*agent.Agent).Login)
	Logout = command("logout", func(a *agent.Agent, ctx context.Context, in SignOut) (Nothing, error) {
		return Nothing{}, a.Logout(ctx, in.Local)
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
		return a.ApproveDeletes(ctx, in.Set)
	})
	Reject = command("pending-deletes/reject", func(a *agent.Agent, ctx context.Context, in Deciding) (agent.Verdict, error) {
		return a.RejectDeletes(ctx, in.Set)
	})
	Restore        = command("restore", (*agent.Agent).Restore)
	Rewind         = command("rewind", (*agent.Agent).Rewind)
	MakeCheckpoint = command("checkpoints", func(a *agent.Agent, ctx context.Context, in Named) (agent.NewCheckpoint, error) {
		return a.MakeCheckpoint(ctx, in.Name)
	})
	DeleteCheckpoint = command("checkpoints/delete", func(a *agent.Agent, ctx context.Context, in Named) (Nothing, error) {
		return Nothing{}, a.DeleteCheckpoint(ctx, in.Name)
	})
)
