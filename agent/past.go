package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// Past reads the history that the server keeps, and brings parts of it back.
// It works whether or not an agent is running.
type Past struct {
	home    Home
	account account
	remote  *client.Client
	log     hclog.Logger
}

// Past returns the way to the account's history, once the server has answered.
func (h Home) Past(ctx context.Context, log hclog.Logger) (*Past, error) {
	a, err := h.account()
	if err != nil {
		return nil, err
	}
	p := &Past{home: h, account: a, remote: a.client(), log: log}
	return p, p.explain(p.remote.Probe(ctx))
}

// explain takes a refusal of what the user asked for as a slip, and not as a [Problem].
func (p *Past) explain(err error) error {
	switch refusal, _ := errors.AsType[*api.Error](err); api.CodeOf(err) {
	case api.CodeInvalid, api.CodeNotFound, api.CodeConflict, api.CodeTooLarge, api.CodeResyncRequired:
		if !refusal.Earliest.IsZero() {
			return fmt.Errorf("the history does not reach back that far; the earliest time that works is %s", refusal.Earliest.Local().Format(time.DateTime))
		}
		return errors.New(refusal.Message)
	}
	return p.home.explain(err)
}

// Find returns the node at a path, or else the one that was deleted there last.
func (p *Past) Find(ctx context.Context, path core.Path) (api.Found, error) {
	found, err := p.remote.Lookup(ctx, path)
	if api.CodeOf(err) == api.CodeNotFound {
		return found, fmt.Errorf("the server has nothing at %s, nor in the trash; check the name with `craft-cloud-agent trash`, or sync if it is new", p.OnDisk(path))
	}
	return found, p.explain(err)
}

// Versions lists the kept versions of the file at a path, newest first.
func (p *Past) Versions(ctx context.Context, path core.Path) (api.Found, []api.PastVersion, error) {
	found, err := p.Find(ctx, path)
	if err != nil {
		return found, nil, err
	}
	if found.Kind != core.KindFile {
		return found, nil, fmt.Errorf("%s is a folder, and only files have versions; `craft-cloud-agent rewind` takes a folder back in time", p.OnDisk(path))
	}
	history, err := p.remote.History(ctx, found.Node)
	if err == nil && len(history.Versions) == 0 {
		err = fmt.Errorf("no version of %s is kept any more", p.OnDisk(path))
	}
	return found, history.Versions, p.explain(err)
}

// shortVersion is how many digits of a version's ID nearly always tell it from the file's others.
const shortVersion = 8

// ShortIDs names each version by the end of its ID. Their starts are times, and so alike.
func ShortIDs(versions []api.PastVersion) []string {
	short := make([]string, len(versions))
	for digits := shortVersion; ; digits++ {
		distinct := map[string]bool{}
		for i, version := range versions {
			id := version.ID.String()
			short[i] = id[len(id)-digits:]
			distinct[short[i]] = true
		}
		if len(distinct) == len(versions) || digits == len(core.VersionID{}.String()) {
			return short
		}
	}
}

// PickVersion returns the version that a full or a short ID names.
func PickVersion(versions []api.PastVersion, name string) (api.PastVersion, error) {
	var matches []api.PastVersion
	for _, version := range versions {
		if len(name) >= shortVersion && strings.HasSuffix(version.ID.String(), strings.ToLower(name)) {
			matches = append(matches, version)
		}
	}
	switch len(matches) {
	case 0:
		return api.PastVersion{}, fmt.Errorf("the file has no version %q; `craft-cloud-agent history` lists those that are kept", name)
	case 1:
		return matches[0], nil
	}
	return api.PastVersion{}, fmt.Errorf("%d versions end in %q; give the ID as `craft-cloud-agent history` prints it now", len(matches), name)
}

// Restore makes a version current, or without one takes a node out of the trash.
func (p *Past) Restore(ctx context.Context, node core.NodeID, version core.VersionID, all bool) (api.Outcome, error) {
	outcome, err := p.remote.Restore(ctx, node, api.Restore{ID: core.NewID[core.CommitID](), Version: version, All: all})
	return outcome, p.explain(err)
}

// Trash lists what is in the trash, in the order of deletion.
func (p *Past) Trash(ctx context.Context) ([]api.TrashItem, error) {
	items, err := p.remote.Trash(ctx)
	return items, p.explain(err)
}

// Checkpoints lists the space's checkpoints, oldest first.
func (p *Past) Checkpoints(ctx context.Context) ([]core.Checkpoint, error) {
	all, err := p.remote.Checkpoints(ctx)
	return all, p.explain(err)
}

// CreateCheckpoint names the state that the server has now.
func (p *Past) CreateCheckpoint(ctx context.Context, name string) (core.Checkpoint, error) {
	checkpoint, err := p.remote.CreateCheckpoint(ctx, name)
	return checkpoint, p.explain(err)
}

// DeleteCheckpoint removes a checkpoint, which dismisses its burst if it has one.
func (p *Past) DeleteCheckpoint(ctx context.Context, name string) error {
	err := p.remote.DeleteCheckpoint(ctx, name)
	p.reviewBurst(ctx) // another machine may have been first
	return p.explain(err)
}
