package past

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// Diff lists the nodes that differ between two versions.
func (r Reader) Diff(ctx context.Context, q Query) (api.Diff, error) {
	if q.From == "" {
		return api.Diff{}, api.Errorf(api.CodeInvalid, "a diff needs from, the version to compare with")
	}
	to, c, err := r.begin(ctx, "diff", q)
	if err != nil {
		return api.Diff{}, err
	}
	from, err := r.pin(ctx, &c.From, q.From)
	if err != nil {
		return api.Diff{}, err
	}
	changes, next, err := comparison{from: from, to: to}.page(ctx, q, c)
	return api.Diff{Listing: api.Listing{Version: to.Version, Next: next}, From: from.Version, Changes: changes}, err
}

// Conflicts lists the conflict copies in a version.
func (r Reader) Conflicts(ctx context.Context, q Query) (api.Clashes, error) {
	s, c, err := r.begin(ctx, "conflicts", q)
	if err != nil {
		return api.Clashes{}, err
	}
	empty := r.snapshot(core.CommitRecord{})
	copies, next, err := comparison{from: empty, to: s, onlyNamed: names.IsConflict}.page(ctx, q, c)
	clashes := make([]api.Clash, len(copies))
	for i, found := range copies {
		folder, name := found.Path.Split()
		original, _ := names.ConflictOrigin(name, "")
		clashes[i] = api.Clash{Reason: api.ClashCopy, Entry: found.Entry, Original: folder.Join(original)}
	}
	return api.Clashes{Listing: api.Listing{Version: s.Version, Next: next}, Conflicts: clashes}, err
}

// comparison finds the differences between two versions.
type comparison struct {
	from, to  Snapshot
	onlyNamed func(name string) bool // may be nil
}

// page goes through the nodes that have changed since the earlier version. Their order is that
// of the head as the first page was read, so each page begins where the one before it ended.
func (c comparison) page(ctx context.Context, q Query, at cursor) (found []api.Difference, next string, err error) {
	within, err := CleanPath(q.Path)
	if err != nil {
		return nil, "", err
	}
	r := c.to.r
	if at.Order == "" {
		if r.space, err = r.store.Space(ctx, r.space.ID); err != nil { // Either version may be newer than the request.
			return nil, "", err
		}
		at.After = After(min(c.from.seq, c.to.seq))
	}
	order, err := r.pin(ctx, &at.Order, api.Head)
	if err != nil {
		return nil, "", err
	}
	defer func() { err = c.from.Vouch(ctx, c.to.Vouch(ctx, order.Vouch(ctx, err))) }()

	found = []api.Difference{}
	for count := min(q.Limit+1, api.MaxPageEntries); c.from.seq != c.to.seq; count = min(2*count, api.MaxPageEntries) {
		states, err := order.statesAfter(ctx, at.After, count)
		if err != nil {
			return nil, "", err
		}
		differences, err := c.differences(ctx, states, within)
		if err != nil {
			return nil, "", err
		}
		for _, n := range states {
			if d, differs := differences[n.ID]; differs {
				if len(found) == q.Limit {
					return found, at.String(), nil
				}
				found = append(found, d)
			}
			at.After = n.Cursor()
		}
		if len(states) < count {
			break
		}
	}
	return found, "", nil
}

// differences describes those of the nodes that differ, and bear on a path.
func (c comparison) differences(ctx context.Context, nodes []core.Node, within core.Path) (map[core.NodeID]api.Difference, error) {
	before, err := c.from.States(ctx, nodes)
	if err != nil {
		return nil, err
	}
	after, err := c.to.States(ctx, nodes)
	if err != nil {
		return nil, err
	}
	var was, is []core.Node
	for _, n := range nodes {
		if a, b := before[n.ID], after[n.ID]; changeOf(a, b) != "" && (c.onlyNamed == nil || c.onlyNamed(b.Name)) {
			was, is = append(was, a), append(is, b)
		}
	}
	wasItems, err := c.from.items(ctx, was)
	if err != nil {
		return nil, err
	}
	isItems, err := c.to.items(ctx, is)
	if err != nil {
		return nil, err
	}
	differences := make(map[core.NodeID]api.Difference, len(is))
	for i := range is {
		d := differenceOf(wasItems[i], isItems[i])
		if bearsOn(wasItems[i], d, within) || bearsOn(isItems[i], d, within) {
			differences[d.ID] = d
		}
	}
	return differences, nil
}

// items gives states of this version their paths. A zero state stays zero.
func (s Snapshot) items(ctx context.Context, states []core.Node) ([]Item, error) {
	t := s.r.treeAt(s.seq)
	if err := s.r.loadAbove(ctx, t, states); err != nil {
		return nil, err
	}
	items := make([]Item, len(states))
	for i, n := range states {
		items[i] = Item{n, t.path(&n)}
	}
	return items, nil
}

func exists(n core.Node) bool { return !n.ID.IsZero() && !n.Deleted }

// changeOf is empty if two states differ in nothing but times.
func changeOf(was, is core.Node) api.DifferenceKind {
	switch {
	case !exists(was) && !exists(is):
		return ""
	case !exists(was):
		return api.Created
	case !exists(is):
		return api.Deleted
	case was.Version.Manifest != is.Version.Manifest || was.Version.Exec != is.Version.Exec:
		return api.Modified
	case was.Place != is.Place:
		return api.Moved
	}
	return ""
}

func differenceOf(was, is Item) api.Difference {
	d := api.Difference{Change: changeOf(was.Node, is.Node), Entry: is.entry()}
	switch {
	case d.Change == api.Deleted:
		d.Entry = was.entry()
	case exists(was.Node) && was.Place != is.Place:
		d.From = was.Path
	}
	return d
}

// bearsOn reports whether one side of a difference is at or below a path, or is a moved folder above it.
func bearsOn(side Item, d api.Difference, path core.Path) bool {
	movedFolder := side.Kind == core.KindDir && d.Change == api.Moved
	return exists(side.Node) && (names.IsWithin(side.Path, path) || movedFolder && names.IsWithin(path, side.Path))
}
