package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
)

// atPath returns the work of calling the engine for a path, as [Account.Locate] reads it.
func (a *Agent) atPath(typed string, call func(context.Context, *engine.Engine, core.Path) error) (engineWork, error) {
	account, err := a.home.Account()
	if err != nil {
		return nil, err
	}
	path, err := account.Locate(typed)
	return func(ctx context.Context, e *engine.Engine) error {
		return refuseAt(account.OnDisk(path), call(ctx, e, path))
	}, err
}

func (a *Agent) lookAt(ctx context.Context, typed string, call func(context.Context, *engine.Engine, core.Path) error) error {
	work, err := a.atPath(typed, call)
	if err != nil {
		return err
	}
	return a.withEngine(ctx, work)
}

func (a *Agent) changeAt(ctx context.Context, typed string, call func(context.Context, *engine.Engine, core.Path) error) (Standing, error) {
	work, err := a.atPath(typed, call)
	if err != nil {
		return Standing{}, err
	}
	return a.carryOut(ctx, task{before: work, patience: briefPatience})
}

var pathRefusals = []struct {
	cause error
	code  Code
	next  string
}{
	{engine.ErrNoSuchPath, CodeNoSuchPath, "`craft-cloud-agent ls` shows what there is"},
	{engine.ErrNotOnServer, CodeNoSuchPath, "`craft-cloud-agent status` with that path says why"},
	{engine.ErrNotHere, CodeNoSuchPath, "give the path of what was saved"},
	{engine.ErrPartOfDocument, CodeBadRequest, "name the whole bundle, or the folder that holds the database"},
	{engine.ErrRulesStay, CodeBadRequest, "name the folder instead"},
	{engine.ErrIgnored, CodeBadRequest, "`craft-cloud-agent status` with that path names the rule"},
	{engine.ErrNoConflict, CodeBadRequest, "`craft-cloud-agent conflicts` lists them"},
	{engine.ErrManyConflicts, CodeBadRequest, "name one of the copies that `craft-cloud-agent conflicts` lists"},
	{engine.ErrNotTwoFiles, CodeBadRequest, "compare the two, then delete or rename them like any others"},
	{engine.ErrUnsettled, CodeChanged, "look at both again once `craft-cloud-agent status` says that they are synced"},
}

func refuseAt(path string, err error) error {
	for _, known := range pathRefusals {
		if errors.Is(err, known.cause) {
			return refuse(known.code, "%s: %v; %s", path, err, known.next)
		}
	}
	return err
}

// Explain says how any path stands.
func (a *Agent) Explain(ctx context.Context, path string) (why engine.Explanation, err error) {
	err = a.lookAt(ctx, path, func(ctx context.Context, e *engine.Engine, path core.Path) error {
		e.Notice(core.Hint{Path: path})
		_, err := e.Look(ctx)
		why = e.Explain(path)
		return err
	})
	return why, err
}

// List shows a folder as the server has it.
func (a *Agent) List(ctx context.Context, path string) (listing engine.Listing, err error) {
	err = a.lookAt(ctx, path, func(_ context.Context, e *engine.Engine, path core.Path) (err error) {
		listing, err = e.List(path)
		return err
	})
	return listing, err
}

// Report describes the folder as it is now, and not as of the last sync.
func (a *Agent) Report(ctx context.Context) (report engine.Report, err error) {
	err = a.withEngine(ctx, func(_ context.Context, e *engine.Engine) error {
		report = e.Report()
		return nil
	})
	return report, err
}

// IgnoredList is what the ignore rules leave out.
type IgnoredList struct {
	Ignored []engine.Ignored `json:"ignored"`
}

// Ignored lists what is left out within a path.
func (a *Agent) Ignored(ctx context.Context, path string) (list IgnoredList, err error) {
	err = a.lookAt(ctx, path, func(_ context.Context, e *engine.Engine, path core.Path) error {
		list.Ignored = slices.DeleteFunc(e.Ignored(), func(i engine.Ignored) bool { return !names.IsWithin(i.Path, path) })
		return nil
	})
	return list, err
}

// Keep pins a path, or makes it cloud-only.
func (a *Agent) Keep(ctx context.Context, path string, kept engine.Kept) (Standing, error) {
	if path == "" {
		return Standing{}, refuse(CodeBadRequest, `the path is missing; the whole folder is "."`)
	}
	if kept != engine.KeptHere && kept != engine.KeptCloudOnly {
		return Standing{}, refuse(CodeBadRequest, "kept must be %q or %q", engine.KeptHere, engine.KeptCloudOnly)
	}
	return a.changeAt(ctx, path, func(ctx context.Context, e *engine.Engine, path core.Path) error {
		if kept == engine.KeptHere {
			return e.Pin(ctx, path)
		}
		return e.Unpin(ctx, path)
	})
}

// Resolved is how the folder stands after a conflict has been ended.
type Resolved struct {
	Conflict engine.ConflictCopy `json:"conflict"`
	Standing
}

// Resolve ends the conflict at a path, keeping "mine" or "theirs".
func (a *Agent) Resolve(ctx context.Context, path, keep string) (done Resolved, err error) {
	if keep != "mine" && keep != "theirs" {
		return done, refuse(CodeBadRequest, "say which to keep: mine or theirs")
	}
	// Both sides must be in the server's history before one of them goes.
	work, err := a.atPath(path, func(ctx context.Context, e *engine.Engine, path core.Path) (err error) {
		done.Conflict, err = e.Resolve(ctx, path, keep == "mine")
		return err
	})
	if err == nil {
		done.Standing, err = a.carryOut(ctx, task{after: work, patience: longPatience})
	}
	return done, err
}

// Saved has paths sent at once. It reports whether an agent is at work to do that.
func (a *Agent) Saved(ctx context.Context, paths []string) (taken bool, err error) {
	now, _ := a.board.read()
	// An app that is saving must not wait for an engine that waits for the server.
	patient, cancel := context.WithTimeout(ctx, briefPatience)
	defer cancel()
	taken = a.shift != nil && now.State != Paused
	for _, path := range paths {
		work, err := a.atPath(path, func(ctx context.Context, e *engine.Engine, path core.Path) error { return e.Saved(ctx, path) })
		if err == nil && taken {
			err = a.withEngine(patient, work)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			taken, err = false, nil
		}
		if err != nil {
			return false, err
		}
	}
	return taken, nil
}
