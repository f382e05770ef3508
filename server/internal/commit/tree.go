package commit

import (
	"maps"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// fits is the absence of a conflict.
const fits api.ConflictReason = ""

// tree is the part of a space that a commit can see, as its operations so far have
// left it. An operation changes it only after passing every check.
type tree struct {
	root   core.NodeID
	epoch  core.Epoch
	device core.DeviceID

	nodes     map[core.NodeID]*node
	slots     map[core.Slot]*node // live nodes only
	children  map[core.NodeID]int // exact only for the folders that the commit deletes
	versions  map[core.VersionID]bool
	fileSizes map[core.BlobID]int64 // by manifest
	touched   []*node
}

type node struct {
	core.SlottedNode
	stored  core.Node // before this commit; zero if it is new
	touched bool
}

func newTree(view core.TreeView, manifests []core.BlobEntry, device core.DeviceID) *tree {
	t := &tree{
		root:      view.Space.Root,
		epoch:     view.Space.Head.Epoch,
		device:    device,
		nodes:     make(map[core.NodeID]*node, len(view.Nodes)),
		slots:     make(map[core.Slot]*node, len(view.Nodes)),
		children:  map[core.NodeID]int{},
		versions:  map[core.VersionID]bool{},
		fileSizes: make(map[core.BlobID]int64, len(manifests)),
	}
	for _, read := range view.Nodes {
		n := &node{SlottedNode: read, stored: read.Node}
		t.nodes[n.ID] = n
		if !n.Deleted {
			t.slots[storedSlot(read)] = n
		}
	}
	maps.Copy(t.children, view.Children)
	for _, id := range view.Versions {
		t.versions[id] = true
	}
	for _, entry := range manifests {
		if !entry.Damaged {
			t.fileSizes[entry.ID] = entry.Size
		}
	}
	return t
}

func (t *tree) apply(op api.Op) api.ConflictReason {
	n := t.nodes[op.Node]
	switch {
	case op.Kind == api.OpMkdir:
		return t.add(n, core.KindDir, op)
	case op.Kind == api.OpCreate:
		return t.add(n, core.KindFile, op)
	case n == nil:
		return api.ConflictNoNode
	case op.Kind == api.OpUpdate:
		return t.update(n, op)
	case n.Deleted:
		return api.ConflictNoNode
	case op.Kind == api.OpMove:
		return t.move(n, op)
	default:
		return t.delete(n, op)
	}
}

func (t *tree) add(n *node, kind core.Kind, op api.Op) api.ConflictReason {
	if n == nil {
		// A new node enters the tree the way a deleted one comes back.
		n = &node{SlottedNode: core.SlottedNode{Node: core.Node{ID: op.Node, Kind: kind, Deleted: true}}}
	}
	switch {
	case !n.Deleted || n.ID == t.root:
		return api.ConflictNodeExists
	case n.Kind != kind:
		return api.ConflictWrongKind
	case kind == core.KindDir:
		return t.place(n, op.To)
	}
	if reason := t.checkVersion(op.Version); reason != fits {
		return reason
	}
	if reason := t.place(n, op.To); reason != fits {
		return reason
	}
	t.setVersion(n, op.Version)
	return fits
}

func (t *tree) update(n *node, op api.Op) api.ConflictReason {
	if n.Kind != core.KindFile {
		return api.ConflictWrongKind
	}
	if reason := t.checkVersion(op.Version); reason != fits {
		return reason
	}
	if n.Version.ID != op.Base {
		return api.ConflictStaleVersion
	}
	if n.Deleted {
		if reason := t.place(n, n.Place); reason != fits {
			return reason
		}
	}
	t.setVersion(n, op.Version)
	return fits
}

func (t *tree) move(n *node, op api.Op) api.ConflictReason {
	if n.Place != op.From {
		return api.ConflictMoved
	}
	return t.place(n, op.To)
}

func (t *tree) delete(n *node, op api.Op) api.ConflictReason {
	switch {
	case op.From != core.Place{} && n.Place != op.From:
		return api.ConflictMoved
	case n.Kind == core.KindFile && n.Version.ID != op.Base:
		return api.ConflictStaleVersion
	case t.children[n.ID] > 0:
		return api.ConflictNotEmpty
	}
	t.vacate(n)
	return fits
}

func (t *tree) checkVersion(version api.NewVersion) api.ConflictReason {
	if t.versions[version.ID] {
		return api.ConflictVersionExists
	}
	if _, ok := t.fileSizes[version.Manifest]; !ok {
		return api.ConflictMissingManifest
	}
	return fits
}

func (t *tree) setVersion(n *node, version api.NewVersion) {
	t.versions[version.ID] = true
	n.Version = core.Version{
		ID:       version.ID,
		Previous: n.stored.Version.ID, // History keeps one state for each commit, so this skips any in between.
		Manifest: version.Manifest,
		Size:     t.fileSizes[version.Manifest],
		ModTime:  version.ModTime,
		Exec:     version.Exec,
		Device:   t.device,
		Epoch:    t.epoch,
	}
	t.touch(n)
}

// place makes n live at a place, with the deleted folders above it.
func (t *tree) place(n *node, to core.Place) api.ConflictReason {
	deleted, reason := t.climb(n, to.Parent)
	if reason != fits {
		return reason
	}
	slot := SlotOf(to)
	if !t.freeFor(n, slot) {
		return api.ConflictNameTaken
	}
	if !n.Deleted {
		t.vacate(n)
	}
	for _, folder := range deleted {
		t.occupy(folder)
	}
	n.Place, n.Key = to, slot.Key
	t.occupy(n)
	return fits
}

// climb checks that n may sit in a folder, and lists the deleted folders from
// there to the root.
func (t *tree) climb(n *node, from core.NodeID) (deleted []*node, reason api.ConflictReason) {
	levels := 0
	if n.Kind == core.KindDir {
		levels++
	}
	for id := from; id != t.root; id = t.nodes[id].Parent {
		folder := t.nodes[id]
		levels++
		switch {
		case levels > core.MaxDepth:
			return nil, api.ConflictTooDeep
		case folder == nil || folder.Kind != core.KindDir:
			return nil, api.ConflictNoParent
		case folder == n:
			return nil, api.ConflictCycle
		case folder.Deleted && !t.freeFor(n, storedSlot(folder.SlottedNode)):
			return nil, api.ConflictNoParent
		case folder.Deleted:
			deleted = append(deleted, folder)
		}
	}
	return deleted, fits
}

// freeFor reports whether a slot is empty once n has left its own.
func (t *tree) freeFor(n *node, slot core.Slot) bool {
	holder := t.slots[slot]
	return holder == nil || holder == n
}

func (t *tree) occupy(n *node) {
	n.Deleted = false
	t.nodes[n.ID] = n
	t.slots[storedSlot(n.SlottedNode)] = n
	t.children[n.Parent]++
	t.touch(n)
}

func (t *tree) vacate(n *node) {
	n.Deleted = true
	delete(t.slots, storedSlot(n.SlottedNode))
	t.children[n.Parent]--
	t.touch(n)
}

func (t *tree) touch(n *node) {
	if !n.touched {
		n.touched = true
		t.touched = append(t.touched, n)
	}
}
