package edits

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// Plan is a write as operations on nodes. An edit may come to many of them, or to none.
type Plan struct {
	Ops   []api.Op
	Nodes []core.NodeID // the one that each edit is about

	base    past.Snapshot
	origins []origin // of Ops
}

// origin is the edit that an operation comes from, and the path that it bears on.
type origin struct {
	edit int
	path core.Path
}

// Edit returns the index of the edit that an operation comes from.
func (p *Plan) Edit(op int) int { return p.origins[op].edit }

// Share makes the plan use the folders that others have made since the base, in place of its own
// of the same names. It leaves alone any that the plan goes on to move or delete.
func (p *Plan) Share(ctx context.Context, head past.Snapshot) error {
	disturbed := map[core.NodeID]bool{}
	for _, op := range p.Ops {
		if op.Kind == api.OpMove || op.Kind == api.OpDelete {
			disturbed[op.Node] = true
		}
	}
	// A shared folder may hold further ones, so this goes a level at a time.
	for asked := map[core.Place]bool{}; head.Version != p.base.Version; {
		var places []core.Place
		own := map[core.Slot]core.NodeID{}
		for _, op := range p.Ops {
			if op.Kind == api.OpMkdir && !disturbed[op.Node] && !asked[op.To] {
				asked[op.To], places = true, append(places, op.To)
				own[commit.SlotOf(op.To)] = op.Node
			}
		}
		theirs, err := p.foldersMadeSince(ctx, head, places)
		if err != nil || len(theirs) == 0 {
			return err
		}
		shared := map[core.NodeID]core.NodeID{}
		for _, folder := range theirs {
			shared[own[commit.SlotOf(folder.Place)]] = folder.ID
		}
		p.replace(shared)
	}
	return nil
}

func (p *Plan) foldersMadeSince(ctx context.Context, head past.Snapshot, places []core.Place) ([]core.Node, error) {
	named, err := head.Named(ctx, places...)
	if err != nil {
		return nil, err
	}
	holders := slices.Collect(maps.Values(named))
	old, err := p.base.States(ctx, holders)
	return slices.DeleteFunc(holders, func(n core.Node) bool { return n.Kind != core.KindDir || old[n.ID].ID == n.ID }), p.base.Vouch(ctx, err)
}

// replace puts existing folders in the place of ones that the plan makes.
func (p *Plan) replace(shared map[core.NodeID]core.NodeID) {
	p.drop(func(i int) bool { return !shared[p.Ops[i].Node].IsZero() })
	swap := func(id *core.NodeID) { *id = cmp.Or(shared[*id], *id) }
	for i := range p.Ops {
		swap(&p.Ops[i].From.Parent)
		swap(&p.Ops[i].To.Parent)
	}
	for i := range p.Nodes {
		swap(&p.Nodes[i])
	}
}

func (p *Plan) drop(unwanted func(op int) bool) {
	kept := 0
	for i := range p.Ops {
		if !unwanted(i) {
			p.Ops[kept], p.origins[kept] = p.Ops[i], p.origins[i]
			kept++
		}
	}
	p.Ops, p.origins = p.Ops[:kept], p.origins[:kept]
}

// Forgive takes the conflicts that the plan's operations met. If all are deletes of what is already
// deleted, it drops those, and the rest will fit. Otherwise it refuses the write in its own terms.
func (p *Plan) Forgive(conflicts []api.Conflict) error {
	done := map[int]bool{}
	var clashes []api.Conflict
	for _, c := range conflicts {
		if done[c.Op] = p.Ops[c.Op].Kind == api.OpDelete && c.Reason == api.ConflictNoNode; !done[c.Op] {
			clashes = append(clashes, c)
		}
	}
	if clashes != nil {
		return p.Refuse(clashes...)
	}
	p.drop(func(i int) bool { return done[i] })
	return nil
}

// Refuse words conflicts of the plan's operations in the terms of the write.
func (p *Plan) Refuse(clashes ...api.Conflict) error {
	for i, c := range clashes {
		if kind := p.Ops[c.Op].Kind; kind == api.OpCreate || kind == api.OpMkdir {
			clashes[i].Node = core.NodeID{} // It will never exist.
		}
		clashes[i].Op, clashes[i].Path = p.origins[c.Op].edit, p.origins[c.Op].path
	}
	if clashes[0].Reason == api.ConflictMissingManifest {
		return refuse(clashes, "the space", "post that file to this space's blobs, and send the write again")
	}
	return refuse(clashes, "the space as it is now", "read what has changed since the base, and write on the newest version")
}

func refuse(conflicts []api.Conflict, what, next string) error {
	first := conflicts[0]
	refusal := api.Errorf(api.CodeConflict, "ops[%d] does not fit %s (%s, at %.300q), so nothing was changed; %s", first.Op, what, first.Reason, first.Path, next)
	refusal.Conflicts = conflicts[:min(len(conflicts), api.MaxCommitOps)]
	return refusal
}
