package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// past is one call's way to the history that the server keeps, about one path.
type past struct {
	*worker
	remote *client.Client
	path   core.Path
}

// past returns once the server has answered.
func (a *Agent) past(ctx context.Context, typed string) (*past, error) {
	w, path, err := a.locate(typed)
	if err != nil {
		return nil, err
	}
	account, err := a.home.account()
	if err != nil {
		return nil, err
	}
	p := &past{w, account.limitedClient(a.limit).In(w.space.Name), path}
	if err := p.remote.Probe(ctx); err != nil || !w.space.Live() {
		return p, p.explain(err)
	}
	// From here on, "not found" is about what was asked for, and not about the space.
	described, err := p.remote.Space(ctx)
	if err == nil && described.ID != w.space.ID {
		err = w.space.notMember()
	}
	return p, w.space.explain(err)
}

// pastOf is [Agent.past] for the whole of a space, or of the first for no name.
func (a *Agent) pastOf(ctx context.Context, name string) (*past, error) {
	s, err := a.home.space(name)
	if err != nil {
		return nil, err
	}
	return a.past(ctx, s.Folder)
}

func (p *past) onDisk() string { return p.space.OnDisk(p.path) }

// explain takes the server's refusal of what the user asked for as a slip, and not as a [Problem].
func (p *past) explain(err error) error {
	switch refusal, _ := errors.AsType[*api.Error](err); api.CodeOf(err) {
	case api.CodeInvalid, api.CodeNotFound, api.CodeConflict, api.CodeTooLarge, api.CodeResyncRequired:
		if !refusal.Earliest.IsZero() {
			return refuse(CodeBadRequest, "the history does not reach back that far; the earliest time that works is %s", refusal.Earliest.Local().Format(time.DateTime))
		}
		return &Refusal{CodeBadRequest, refusal.Message}
	case api.CodeForbidden:
		if p.space.Live() && !refusal.ReadOnly && !refusal.Disabled {
			return refuse(CodeBadRequest, "you may only read the space %s; ask the server's admin for write access", p.space.Name)
		}
	}
	return p.space.explain(err)
}

// find returns the node at the path, or else the one that was deleted there last.
func (p *past) find(ctx context.Context) (api.Found, error) {
	found, err := p.remote.Lookup(ctx, p.path)
	if api.CodeOf(err) == api.CodeNotFound {
		return found, refuse(CodeNoSuchPath, "the server has nothing at %s, nor in the trash; check the name with `craft-cloud-agent trash`, or sync if it is new", p.onDisk())
	}
	return found, p.explain(err)
}

// History is a file's kept versions, newest first.
type History struct {
	api.History
	InTrash bool `json:"in_trash,omitzero"`
	node    core.NodeID
}

// History lists the versions of the file at a path.
func (a *Agent) History(ctx context.Context, path string) (History, error) {
	p, err := a.past(ctx, path)
	if err != nil {
		return History{}, err
	}
	return p.history(ctx)
}

func (p *past) history(ctx context.Context) (History, error) {
	found, err := p.find(ctx)
	if err != nil {
		return History{}, err
	}
	if found.Kind != core.KindFile {
		return History{}, refuse(CodeBadRequest, "%s is a folder, and only files have versions; `craft-cloud-agent rewind` takes a folder back in time", p.onDisk())
	}
	history, err := p.remote.History(ctx, found.Node)
	if err == nil && len(history.Versions) == 0 {
		err = refuse(CodeNoSuchPath, "no version of %s is kept any more", p.onDisk())
	}
	return History{history, found.Deleted, found.Node}, p.explain(err)
}

// shortVersion is how many digits of a version's ID nearly always tell it from the file's others.
const shortVersion = 8

// ShortIDs names each version by the end of its ID. Their starts are times, and so alike.
func (h History) ShortIDs() []string {
	short := make([]string, len(h.Versions))
	for digits := shortVersion; ; digits++ {
		distinct := map[string]bool{}
		for i, version := range h.Versions {
			id := version.ID.String()
			short[i] = id[len(id)-digits:]
			distinct[short[i]] = true
		}
		if len(distinct) == len(short) || digits == len(core.VersionID{}.String()) {
			return short
		}
	}
}

// pick returns the version that a full or a short ID names, or the newest for none.
func (h History) pick(name string) (*api.PastVersion, error) {
	if name == "" {
		return &h.Versions[0], nil
	}
	matches := slices.DeleteFunc(slices.Clone(h.Versions), func(version api.PastVersion) bool {
		return len(name) < shortVersion || !strings.HasSuffix(version.ID.String(), strings.ToLower(name))
	})
	switch len(matches) {
	case 0:
		return nil, refuse(CodeBadRequest, "the file has no version %q; `craft-cloud-agent history` lists those that are kept", name)
	case 1:
		return &matches[0], nil
	}
	return nil, refuse(CodeBadRequest, "%d versions end in %q; give the ID as `craft-cloud-agent history` prints it now", len(matches), name)
}

// Trash is all that can be restored, in the order of deletion.
type Trash struct {
	Items []api.TrashItem `json:"items"`
}

// Trash lists it.
func (a *Agent) Trash(ctx context.Context, space string) (Trash, error) {
	p, err := a.pastOf(ctx, space)
	if err != nil {
		return Trash{}, err
	}
	items, err := p.remote.Trash(ctx)
	return Trash{Items: append([]api.TrashItem{}, items...)}, p.explain(err)
}
