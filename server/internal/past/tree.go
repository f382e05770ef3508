package past

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// present is the sequence number at which every node has its newest state.
const present = math.MaxInt64

// tree is the part of a space that has been read, as one commit left it. It holds
// deleted nodes too, and with every node the folders above it.
type tree struct {
	seq   int64
	nodes map[core.NodeID]*core.Node // nil for the root, and for what was asked for and is not there
	base  *tree                      // has the nodes that this one lacks
}

func newTree(root core.NodeID, seq int64) *tree {
	return &tree{seq: seq, nodes: map[core.NodeID]*core.Node{root: nil}}
}

func (t *tree) add(n core.Node) *core.Node {
	t.nodes[n.ID] = &n
	return &n
}

func (t *tree) node(id core.NodeID) *core.Node {
	n, known := t.nodes[id]
	if !known && t.base != nil {
		return t.base.node(id)
	}
	return n
}

func (t *tree) size() int {
	if t.base != nil {
		return len(t.nodes) + t.base.size()
	}
	return len(t.nodes)
}

// upFrom yields a folder and those that hold it. It ends at the root, at a folder that was
// purged, or after going round a cycle, which reads that race with commits can see.
func (t *tree) upFrom(id core.NodeID) iter.Seq[*core.Node] {
	return func(yield func(*core.Node) bool) {
		for folder, steps := t.node(id), t.size(); folder != nil && steps > 0 && yield(folder); steps-- {
			folder = t.node(folder.Parent)
		}
	}
}

func (t *tree) above(n *core.Node) iter.Seq[*core.Node] { return t.upFrom(n.Parent) }

func (t *tree) isBelow(n *core.Node, folder core.NodeID) bool {
	for holder := range t.above(n) {
		if holder.ID == folder {
			return true
		}
	}
	return false
}

func (t *tree) depth(n *core.Node) (folders int) {
	if n.Kind == core.KindDir {
		folders++
	}
	for range t.above(n) {
		folders++
	}
	return folders
}

func (t *tree) path(n *core.Node) core.Path {
	parts := []string{n.Name}
	for folder := range t.above(n) {
		parts = append(parts, folder.Name)
	}
	slices.Reverse(parts)
	return core.Path(strings.Join(parts, "/"))
}

// keys is a path as its folded names.
type keys []string

func (t *tree) keys(n *core.Node) keys { return keysOf(t.path(n)) }

func keysOf(path core.Path) keys {
	folded := path.Names()
	for i, name := range folded {
		folded[i] = names.Fold(name)
	}
	return folded
}

func isLive(n *core.Node) bool { return n != nil && !n.Deleted }
