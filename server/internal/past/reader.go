package past

import (
	"bytes"
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// Store is the part of a core.MetaStore that a [Reader] reads.
type Store interface {
	Space(ctx context.Context, space core.SpaceID) (core.Space, error)
	ReadTree(ctx context.Context, space core.SpaceID, query core.TreeQuery) (core.TreeView, error)
	ListNodes(ctx context.Context, space core.SpaceID, query core.NodeQuery) (core.NodePage, error)
	NodeHistory(ctx context.Context, space core.SpaceID, node core.NodeID) ([]core.Node, error)
	NodesAt(ctx context.Context, space core.SpaceID, seq int64, nodes []core.NodeID) ([]core.Node, error)
	NodesNamed(ctx context.Context, space core.SpaceID, seq int64, places []core.Place) ([]core.Node, error)
	ChildrenAt(ctx context.Context, space core.SpaceID, seq int64, folder core.NodeID, after string, limit int) ([]core.Node, error)
	ListCommits(ctx context.Context, space core.SpaceID, after int64, limit int) ([]core.CommitRecord, error)
	NodeOps(ctx context.Context, space core.SpaceID, node core.NodeID, after core.OpCursor, limit int) ([]core.LoggedOp, error)
	Checkpoints(ctx context.Context, space core.SpaceID) ([]core.Checkpoint, error)
	FindBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error)
	DeviceNames(ctx context.Context, devices []core.DeviceID) (map[core.DeviceID]string, error)
}

// Reader reads the past of one space.
type Reader struct {
	store Store
	space core.Space
}

// NewReader returns a reader of a space as it was just read from the store.
func NewReader(store Store, space core.Space) Reader { return Reader{store, space} }

// lastNodeID sorts after all others.
var lastNodeID = core.NodeID(bytes.Repeat([]byte{0xff}, len(core.NodeID{})))

// After returns the cursor that passes all the nodes of a commit.
func After(seq int64) core.Cursor { return core.Cursor{Seq: seq, Node: lastNodeID} }

func (r Reader) treeAt(seq int64) *tree { return newTree(r.space.Root, seq) }

// scan visits the present state of the nodes that a query names, a page at a time.
func (r Reader) scan(ctx context.Context, query core.NodeQuery, visit func(page []core.Node) error) error {
	for query.Limit = core.MaxRecords; ; {
		page, err := r.store.ListNodes(ctx, r.space.ID, query)
		if err != nil || len(page.Nodes) == 0 {
			return err
		}
		query.After = page.Nodes[len(page.Nodes)-1].Cursor()
		if err := visit(page.Nodes); err != nil || len(page.Nodes) < query.Limit {
			return err
		}
	}
}

func deletedAfter(seq int64) core.NodeQuery {
	return core.NodeQuery{After: After(seq), Deleted: true, OnlyDeleted: true}
}

func changedAfter(seq int64) core.NodeQuery { return core.NodeQuery{After: After(seq), Deleted: true} }

// load adds nodes to a tree, with the folders above them.
func (r Reader) load(ctx context.Context, t *tree, ids ...core.NodeID) error {
	for len(ids) > 0 {
		var unread []core.NodeID
		for _, id := range ids {
			if _, known := t.nodes[id]; !known {
				t.nodes[id], unread = nil, append(unread, id)
			}
		}
		ids = nil
		for batch := range slices.Chunk(unread, core.MaxRecords) {
			found, err := r.store.NodesAt(ctx, r.space.ID, t.seq, batch)
			if err != nil {
				return err
			}
			for _, n := range found {
				ids = append(ids, t.add(n).Parent)
			}
		}
	}
	return nil
}

// loadAbove adds the folders above some states to a tree, but not the states.
func (r Reader) loadAbove(ctx context.Context, t *tree, states []core.Node) error {
	parents := make([]core.NodeID, len(states))
	for i, n := range states {
		parents[i] = n.Parent
	}
	return r.load(ctx, t, parents...)
}

// statesAt returns the states that a page of nodes had at a commit.
func (r Reader) statesAt(ctx context.Context, seq int64, page []core.Node) ([]core.Node, error) {
	ids := make([]core.NodeID, len(page))
	for i, n := range page {
		ids[i] = n.ID
	}
	return r.store.NodesAt(ctx, r.space.ID, seq, ids)
}

// compare visits each node of a page with the state that it has in then, which is nil if it
// has none. By that time both trees have the folders above it.
func (r Reader) compare(ctx context.Context, now, then *tree, page []core.Node, visit func(is, was *core.Node) error) error {
	states, err := r.statesAt(ctx, then.seq, page)
	if err != nil {
		return err
	}
	if err := r.loadAbove(ctx, now, page); err != nil {
		return err
	}
	if err := r.loadAbove(ctx, then, states); err != nil {
		return err
	}
	earlier := make(map[core.NodeID]*core.Node, len(states))
	for i, n := range states {
		earlier[n.ID] = &states[i]
	}
	for i, n := range page {
		if err := visit(&page[i], earlier[n.ID]); err != nil {
			return err
		}
	}
	return nil
}

// holders returns the live node in each of the slots that has one.
func (r Reader) holders(ctx context.Context, slots ...core.Slot) (found []core.SlottedNode, err error) {
	for batch := range slices.Chunk(slots, core.MaxRecords) {
		view, err := r.store.ReadTree(ctx, r.space.ID, core.TreeQuery{Slots: batch})
		if err != nil {
			return nil, err
		}
		found = append(found, view.Nodes...)
	}
	return found, nil
}

// CheckHead is core.ErrStale if the space has moved on, so that what was read may not fit together.
func (r Reader) CheckHead(ctx context.Context) error {
	space, err := r.store.Space(ctx, r.space.ID)
	if err == nil && (space.Head.Seq != r.space.Head.Seq || space.Head.Epoch != r.space.Head.Epoch) {
		return core.ErrStale
	}
	return err
}
