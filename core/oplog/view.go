package oplog

import (
	"cmp"
	"iter"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// Node is a file or a folder as the last projection left it.
type Node struct {
	ID core.NodeID
	core.Place
	Dir, Deleted bool
	// Revision has no Content for a folder, and may have none for a deleted file.
	Revision Revision
}

func (s *State) item(id core.NodeID) *item {
	if e := s.entries[id]; e != nil {
		return e.item
	}
	return s.copies[id]
}

// Node returns one node. A conflict copy that has gone is not found, while any other stays as deleted.
func (s *State) Node(id core.NodeID) (node Node, found bool) {
	if it := s.item(id); it != nil {
		return Node{ID: id, Place: it.place(), Dir: it.of.dir, Revision: it.revision}, true
	}
	e := s.entries[id]
	if e == nil {
		return Node{}, false
	}
	node = Node{ID: id, Place: e.at, Dir: e.dir, Deleted: true}
	if last := len(e.contents) - 1; last >= 0 {
		node.Revision = e.contents[last].alone()
	}
	return node, true
}

// Nodes yields all that are not deleted, in any order.
func (s *State) Nodes() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, claims := range s.naming.claims {
			if node, _ := s.Node(claims[0].id); !yield(node) {
				return
			}
		}
	}
}

// Path returns where a node is, or was.
func (s *State) Path(id core.NodeID) core.Path {
	node, found := s.Node(id)
	if !found {
		return ""
	}
	return s.Path(node.Parent).Join(node.Name)
}

// Revision returns what a version of a file stands for, for as long as the file shows it or has it as a head.
func (s *State) Revision(id core.NodeID, version core.VersionID) (Revision, bool) {
	if it := s.item(id); it != nil && it.revision.Content != nil && it.revision.Version == version {
		return it.revision, true
	}
	if e := s.entries[id]; e != nil {
		for _, head := range slices.Backward(e.contents) {
			if head.Version == version {
				return head.alone(), true
			}
		}
	}
	return Revision{}, false
}

// Heads returns how many concurrent places a node has, and the manifest of each concurrent content.
func (s *State) Heads(id core.NodeID) (places int, contents []core.BlobID) {
	e := s.entries[id]
	if e == nil {
		return 0, nil
	}
	for _, head := range e.contents {
		contents = append(contents, head.Manifest)
	}
	return len(e.places), contents
}

// PlacedBy returns the heads of a node's place, in order. Every move and delete changes them.
func (s *State) PlacedBy(id core.NodeID) []core.OpID {
	if e := s.entries[id]; e != nil {
		return e.placeIDs()
	}
	return nil
}

// Manifests yields the content that the tree shows or that a later merge may read, with repeats.
func (s *State) Manifests() iter.Seq[core.BlobID] {
	return func(yield func(core.BlobID) bool) {
		for _, claims := range s.naming.claims {
			it := claims[0].item
			if it.revision.Content != nil && !yield(it.revision.Manifest) {
				return
			}
			if it.isCopy() {
				continue
			}
			for _, head := range it.of.contents {
				if !yield(head.Manifest) {
					return
				}
			}
		}
	}
}

// ConflictKind is how concurrent ops met.
type ConflictKind string

// The kinds of conflict. The next change of the node's content or place ends one.
const (
	ConflictContent ConflictKind = "content" // the node is a conflict copy of another
	ConflictOverlap ConflictKind = "overlap" // it has two edits of the same lines, one after the other
	ConflictMove    ConflictKind = "move"    // it was also moved elsewhere
	ConflictCycle   ConflictKind = "cycle"   // its move was undone, as it would be inside itself
	ConflictRevived ConflictKind = "revived" // it was deleted, and stays since it or something in it changed
	ConflictName    ConflictKind = "name"    // an older node has its name
)

// Conflict is something that a person may want to look at. Nothing was lost by it.
type Conflict struct {
	Kind ConflictKind
	Node core.NodeID
	Of   core.NodeID // the original of a copy
}

// Conflicts lists them all, by node and then by kind. It costs what it returns.
func (s *State) Conflicts() (all []Conflict) {
	add := func(holds bool, kind ConflictKind, e *entry) {
		if holds {
			all = append(all, Conflict{Kind: kind, Node: e.id})
		}
	}
	for e := range s.troubled {
		to := e.winner().to
		add(e.item.revision.Overlap, ConflictOverlap, e)
		add(slices.ContainsFunc(e.places, func(p placeHead) bool { return !p.deletes && p.to != to }), ConflictMove, e)
		add(slices.ContainsFunc(e.places, func(p placeHead) bool { return p.deletes }), ConflictRevived, e)
	}
	for e := range s.fallen {
		add(e.alive, ConflictCycle, e)
	}
	for it := range s.naming.displaced {
		if add(!it.isCopy(), ConflictName, it.of); it.isCopy() {
			all = append(all, Conflict{ConflictContent, it.id, it.of.id})
		}
	}
	slices.SortFunc(all, func(a, b Conflict) int { return cmp.Or(a.Node.Compare(b.Node), cmp.Compare(a.Kind, b.Kind)) })
	return all
}
