package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Why a path will not do for what was asked.
var (
	ErrNoSuchPath     = errors.New("it is neither on this disk nor on the server")
	ErrNotOnServer    = errors.New("the server has nothing there")
	ErrNotHere        = errors.New("there is nothing there on this disk")
	ErrPartOfDocument = errors.New("it is one part of a document, whose parts stay together")
	ErrRulesStay      = errors.New("ignore rules stay for as long as their folder does")
	ErrIgnored        = errors.New("it is ignored, so it does not sync")
)

// Pin keeps a path and all below it on this disk. The rounds that follow fetch it.
func (e *Engine) Pin(ctx context.Context, path core.Path) error {
	return e.choose(ctx, path, tree.Pinned)
}

// Unpin makes a path and all below it cloud-only. The rounds that follow send
// what the server lacks of it, and then take it off this disk.
func (e *Engine) Unpin(ctx context.Context, path core.Path) error {
	return e.choose(ctx, path, tree.CloudOnly)
}

func (e *Engine) choose(ctx context.Context, path core.Path, choice tree.Choice) error {
	t := e.trees
	e.Notice(core.Hint{Path: path, Kind: core.HintLost})
	if err := e.look(ctx); err != nil {
		return err
	}
	id, err := e.choosable(path, choice)
	if err != nil {
		return err
	}
	// What went while it was cloud-only must not turn into a deletion.
	for _, gone := range t.Traces.IDs() {
		if !t.Local.Has(gone) && t.Spared(gone) {
			t.Synced.Delete(gone)
		}
	}
	for _, other := range t.Choices.IDs() {
		if e.isWithin(other, id) {
			t.Choices.Delete(other)
		}
	}
	if t.Wanted(id) != (choice == tree.Pinned) {
		t.Choices.Put(id, choice)
	}
	if choice == tree.CloudOnly {
		e.sendThenEvict(id)
		clear(t.Needed)
	}
	t.Stir() // before news can move anything out from under the choice
	return e.saveIfChanged(ctx)
}

func (e *Engine) choosable(path core.Path, choice tree.Choice) (core.NodeID, error) {
	id, found := e.lookUp(path)
	if e.Explain(path).State == PathIgnored {
		return id, ErrIgnored
	}
	if !found {
		return id, ErrNoSuchPath
	}
	folder, name := path.Split()
	switch place, dir := e.placeOf(id); {
	case slices.ContainsFunc(folder.Names(), names.IsBundle), !dir && e.inDatabase(place):
		return id, ErrPartOfDocument
	case !dir && names.IsRules(name) && choice == tree.CloudOnly:
		return id, ErrRulesStay
	}
	return id, nil
}

// isWithin reports whether a node is the given one, or takes its choice from it.
// A deleted node keeps its choice but not its place, and is within the root alone.
func (e *Engine) isWithin(id, top core.NodeID) bool {
	for found := true; found; id, found = e.trees.Above(id) {
		if id == top {
			return true
		}
	}
	return top == e.Root
}

// sendThenEvict gives a choice of its own to all here that has yet to go up,
// which would otherwise be pinned as new work in a cloud-only folder.
func (e *Engine) sendThenEvict(id core.NodeID) {
	t := e.trees
	if local, remote := t.Local.Get(id), t.Remote.Get(id); local != nil && local.Unknown == tree.Known && (remote == nil || remote.Place != local.Place) {
		t.Choices.Put(id, tree.CloudOnly)
	}
	for _, child := range t.LocalChildren(id) {
		e.sendThenEvict(child)
	}
}

// staysAway reports whether the server's node is not to come to this disk.
func (e *Engine) staysAway(id core.NodeID) bool {
	return e.trees.PassedOver[id] || e.trees.IsIgnored(id) || !e.trees.Local.Has(id) && plan.Next(e.trees, id).Op == plan.None
}

// abandonUnwanted stops the downloads that have become cloud-only or ignored on their way.
func (e *Engine) abandonUnwanted() {
	t := e.trees
	if t.Choices.Len() == 0 && !t.HasRules() {
		return
	}
	stillDue := func(id core.NodeID) bool {
		return !e.leftOut(id) && !t.IsIgnored(id) && (t.Wanted(id) || plan.Next(t, id).Op == plan.Land)
	}
	for _, s := range e.transfers.shipments {
		if s.way == down && !slices.ContainsFunc(s.ids, stillDue) {
			s.stop()
		}
	}
}

// spareNewDevice makes the large folders in a remote folder cloud-only, unless this disk has them already.
func (e *Engine) spareNewDevice(remoteDir, localDir core.NodeID) {
	t := e.trees
	if e.CloudOnlyAbove == 0 || t.RemoteBytes() <= e.CloudOnlyAbove {
		return
	}
	for _, id := range t.RemoteChildren(remoteDir) {
		remote, size := t.Remote.Get(id), e.entry(id, "").Size
		switch here := t.LocalAt(core.Place{Parent: localDir, Name: remote.Name}); {
		case !remote.Dir || size <= e.CloudOnlyAbove || t.Choices.Has(id):
		case len(here) == 0:
			t.Choices.Put(id, tree.CloudOnly)
			e.Log.Info("a large folder starts cloud-only; `craft-cloud-agent pin` brings it here", "path", t.RemotePath(id), "size", humanize.IBytes(uint64(size)))
		case !names.IsBundle(remote.Name):
			e.spareNewDevice(id, here[0])
		}
	}
}

// cloudOnly lists the topmost nodes that are not kept on this disk.
func (e *Engine) cloudOnly() []core.Path {
	t := e.trees
	return e.paths(slices.DeleteFunc(t.Unpinned(), func(id core.NodeID) bool {
		remote := t.Remote.Get(id)
		return id != e.Root && (remote == nil || !t.Wanted(remote.Parent))
	}))
}
