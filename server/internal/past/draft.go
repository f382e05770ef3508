package past

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// draft is the tree as a restore or a rewind has left it so far.
type draft struct {
	*tree  // the new states, over the present ones
	root   core.NodeID
	device string // for conflict names

	holders  map[core.Slot]*core.Node // of the slots that have been read; nil if free
	unread   map[core.Slot]bool       // slots that were taken for free without knowing
	claimed  map[core.Slot]*core.Node
	attempts map[core.Place]int // how many have tried each conflict name
}

// plan runs a rule, and again with every slot read that it asked about, until it has guessed nothing.
func (r Reader) plan(ctx context.Context, now *tree, device string, rule func(*draft) error) (Plan, error) {
	holders := map[core.Slot]*core.Node{}
	for {
		d := &draft{
			tree: &tree{nodes: map[core.NodeID]*core.Node{}, base: now}, root: r.space.Root, device: device, holders: holders,
			unread: map[core.Slot]bool{}, claimed: map[core.Slot]*core.Node{}, attempts: map[core.Place]int{},
		}
		refusal := rule(d)
		if len(d.unread) == 0 {
			if refusal != nil {
				return Plan{}, refusal
			}
			return newPlan(now, d.tree)
		}
		var slots []core.Slot
		for slot := range d.unread {
			holders[slot], slots = nil, append(slots, slot)
		}
		found, err := r.holders(ctx, slots...)
		if err != nil {
			return Plan{}, err
		}
		for _, n := range found {
			holders[commit.SlotOf(n.Place)] = now.add(n.Node)
		}
	}
}

// holder returns the live node at a place, if there is one.
func (d *draft) holder(place core.Place) *core.Node {
	slot := commit.SlotOf(place)
	if n := d.claimed[slot]; n != nil {
		return n
	}
	if slot.Parent != d.root && !isLive(d.base.node(slot.Parent)) {
		return nil
	}
	n, read := d.holders[slot]
	if !read {
		d.unread[slot] = true
	}
	if n == nil || d.nodes[n.ID] != nil {
		return nil
	}
	return n
}

// trash deletes a node, which frees its place. It may be put somewhere afterwards.
func (d *draft) trash(n core.Node) {
	n.Deleted = true
	d.add(n)
}

// put makes a state live at its place, which is free.
func (d *draft) put(n core.Node) {
	n.Deleted = false
	d.claimed[commit.SlotOf(n.Place)] = d.add(n)
}

// settle makes a state live as near to its place as it can be without displacing anything.
func (d *draft) settle(n core.Node) {
	n.Parent = d.open(n.Parent)
	d.squeezeIn(n)
}

func (d *draft) squeezeIn(n core.Node) {
	if d.holder(n.Place) != nil {
		n.Name = d.conflictName(n)
	}
	d.put(n)
}

// open returns the live folder that stands for a folder: itself, brought back if need be,
// or the one that has its name now. The root stands for one that was purged.
func (d *draft) open(id core.NodeID) core.NodeID {
	live := d.root
	var deleted []core.Node
	for folder := range d.upFrom(id) {
		if !folder.Deleted {
			live = folder.ID
			break
		}
		deleted = append(deleted, *folder)
	}
	for _, folder := range slices.Backward(deleted) {
		folder.Parent = live
		if heir := d.holder(folder.Place); heir != nil && heir.Kind == core.KindDir {
			live = heir.ID
		} else {
			d.squeezeIn(folder)
			live = folder.ID
		}
	}
	return live
}

// checkDepth refuses a draft that gives a node a place below the deepest folder allowed.
func (d *draft) checkDepth() error {
	for id, n := range d.nodes {
		if was := d.base.node(id); !n.Deleted && (was.Deleted || was.Parent != n.Parent) && d.depth(n) > core.MaxDepth {
			return api.Errorf(api.CodeConflict, "%q would be over %d folders deep, so nothing was changed; move its folder higher up first", n.Name, core.MaxDepth)
		}
	}
	return nil
}

// conflictName uses the time of the node's own last change, so that a dry run gives the same name.
func (d *draft) conflictName(n core.Node) string {
	attempt := func(number int) core.Place {
		return core.Place{Parent: n.Parent, Name: names.Conflict(n.Name, n.Kind == core.KindDir, d.device, n.Changed, number)}
	}
	for first := attempt(1); ; {
		d.attempts[first]++
		if place := attempt(d.attempts[first]); d.holder(place) == nil {
			return place.Name
		}
	}
}
