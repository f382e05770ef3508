package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
)

// pathWork is work for the engine at one path.
type pathWork = func(context.Context, *engine.Engine, core.Path) error

// atPath returns the work of calling the engine for a path, as [Home.Locate] reads it, and whose work that is.
func (a *Agent) atPath(typed string, call pathWork) (*worker, engineWork, error) {
	w, path, err := a.locate(typed)
	return w, func(ctx context.Context, e *engine.Engine) error {
		return refuseAt(w.space.OnDisk(path), call(ctx, e, path))
	}, err
}

func (a *Agent) lookAt(ctx context.Context, typed string, call pathWork) error {
	w, work, err := a.atPath(typed, call)
	if err != nil {
		return err
	}
	return w.withEngine(ctx, work)
}

func (a *Agent) changeAt(ctx context.Context, typed string, call pathWork) (Standing, error) {
	w, work, err := a.atPath(typed, call)
	if err != nil {
		return Standing{}, err
	}
	return w.carryOut(ctx, task{before: work, patience: briefPatience})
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
	w, at, err := a.locate(path)
	if err != nil {
		return why, err
	}
	err = w.withEngine(ctx, func(ctx context.Context, e *engine.Engine) error {
		e.Notice(core.Hint{Path: at})
		_, err := e.Look(ctx)
		if err == nil {
			why, err = w.withOutbox(ctx, e.Explain(at))
		}
		return refuseAt(w.space.OnDisk(at), err)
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

// Saved has paths sent at once. It reports whether an agent is at work to do that.
func (a *Agent) Saved(ctx context.Context, paths []string) (taken bool, err error) {
	// An app that is saving must not wait for an engine that waits for the server.
	patient, cancel := context.WithTimeout(ctx, briefPatience)
	defer cancel()
	taken = a.shift != nil
	for _, path := range paths {
		w, work, err := a.atPath(path, func(ctx context.Context, e *engine.Engine, path core.Path) error { return e.Saved(ctx, path) })
		if err != nil {
			return false, err
		}
		if state := w.board.read().State; a.shift == nil || state == Paused || state == Stopped {
			taken = false
		} else if err := w.withEngine(patient, work); errors.Is(err, context.DeadlineExceeded) {
			taken = false
		} else if err != nil {
			return false, err
		}
	}
	return taken, nil
}
