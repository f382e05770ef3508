package oplog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

// model works the tree out from all the ops at once, as plainly as it can. It shares
// with State only the merging of lines, and the spelling of IDs and names.
type model struct {
	texts     shelf
	nodes     map[core.NodeID]*modelNode
	tree      tree
	conflicts []Conflict
}

type modelNode struct {
	id               core.NodeID
	first            Op
	places, contents []Op // the heads, in order
	move             Op
	falls            int
	alive            bool
}

func recompute(ops []Op, texts shelf) *model {
	m := &model{texts: texts, nodes: map[core.NodeID]*modelNode{}, tree: tree{}}
	m.findHeads(slices.SortedFunc(slices.Values(ops), func(a, b Op) int { return a.ID.Compare(b.ID) }))
	for m.breakCycle() {
		continue
	}
	m.findAlive()
	m.name(m.items())
	slices.SortFunc(m.conflicts, func(a, b Conflict) int { return cmp.Or(a.Node.Compare(b.Node), cmp.Compare(a.Kind, b.Kind)) })
	return m
}

func (m *model) findHeads(ops []Op) {
	for _, op := range ops {
		if m.nodes[op.Node] == nil {
			m.nodes[op.Node] = &modelNode{id: op.Node, first: op}
		}
		n, isPlace, isContent := m.nodes[op.Node], op.Kind <= Delete, op.Content != nil
		for _, other := range ops {
			if other.Node == op.Node {
				isPlace = isPlace && !slices.Contains(other.Places, op.ID)
				isContent = isContent && (other.Kind == Delete || !slices.Contains(other.Contents, op.ID))
			}
		}
		if isPlace {
			if n.places = append(n.places, op); op.Kind != Delete || len(n.places) == 1 || n.move.Kind == Delete {
				n.move = op
			}
		}
		if isContent {
			n.contents = append(n.contents, op)
		}
	}
}

func (n *modelNode) at() core.Place {
	prior := cmp.Or(n.move.Prior, n.move.To)
	return []core.Place{n.move.To, prior, {Parent: root, Name: prior.Name}}[n.falls]
}

func (m *model) breakCycle() bool {
	for _, start := range m.nodes {
		latest, n := start, start
		for range m.nodes {
			if n = m.nodes[n.at().Parent]; n == nil {
				break
			} else if n == start {
				latest.falls++
				return true
			} else if n.move.ID.Compare(latest.move.ID) > 0 {
				latest = n
			}
		}
	}
	return false
}

func (m *model) findAlive() {
	for _, n := range m.nodes {
		alive := n.move.Kind != Delete && (n.first.Dir || len(n.contents) > 0)
		for _, content := range n.contents {
			alive = alive || !slices.ContainsFunc(n.places, func(p Op) bool { return p.Kind == Delete && slices.Contains(p.Contents, content.ID) })
		}
		for ; alive && n != nil; n = m.nodes[n.at().Parent] {
			n.alive = true
		}
	}
}

func (m *model) list(holds bool, kind ConflictKind, id core.NodeID) {
	if holds {
		m.conflicts = append(m.conflicts, Conflict{Kind: kind, Node: id})
	}
}

func (m *model) items() (items []*item) {
	for _, n := range m.nodes {
		if !n.alive {
			continue
		}
		of, revisions := &entry{heads: heads{id: n.id, dir: n.first.Dir}}, m.revisions(n.contents)
		own := &item{id: n.id, of: of, born: n.first.ID, want: n.at()}
		for i, revision := range revisions {
			if own.revision = revision; i < len(revisions)-1 && m.nodes[copyID(n.id, revision.latest())] == nil {
				items = append(items, &item{id: copyID(n.id, revision.latest()), of: of, born: own.born, want: own.want, revision: revision})
			}
		}
		items = append(items, own)
		m.list(own.revision.Overlap, ConflictOverlap, n.id)
		m.list(n.falls > 0, ConflictCycle, n.id)
		m.list(slices.ContainsFunc(n.places, func(p Op) bool { return p.Kind == Delete }), ConflictRevived, n.id)
		m.list(slices.ContainsFunc(n.places, func(p Op) bool { return p.Kind != Delete && p.To != n.move.To }), ConflictMove, n.id)
	}
	return items
}

// revisions has one for each seed whose texts differ, and one for each other content.
func (m *model) revisions(contents []Op) []Revision {
	groups := map[string][]Op{}
	for _, op := range contents {
		key := "bytes " + op.Content.Manifest.String()
		for _, other := range contents {
			if op.Kind == EditText && other.Content.Seed == op.Content.Seed && other.Content.Manifest != op.Content.Manifest {
				key = "seed " + op.Content.Seed.String()
			}
		}
		groups[key] = append(groups[key], op)
	}
	var all []Revision
	for key, group := range groups {
		revision := Revision{Content: new(*group[len(group)-1].Content)}
		var texts []weave.Text
		for _, op := range group {
			revision.Heads, texts = append(revision.Heads, op.ID), append(texts, weave.Text{Weave: op.Content.Weave, Data: m.texts[op.Content.Manifest]})
		}
		if key[0] == 's' {
			merged, overlap, _ := weave.Merge(texts) // a failure shows as an empty file
			revision.Manifest, revision.Overlap = core.HashBlob(merged.Data), overlap
		}
		all = append(all, revision)
	}
	slices.SortFunc(all, func(a, b Revision) int { return a.latest().Compare(b.latest()) })
	return all
}

// name lets the oldest choose first: in one round among the names that authors gave, and in another among the rest.
func (m *model) name(items []*item) {
	slices.SortFunc(items, func(a, b *item) int { return cmp.Or(a.born.Compare(b.born), a.id.Compare(b.id)) })
	taken := map[core.Slot]bool{}
	give := func(it *item, name string) bool {
		if taken[it.slot(name)] {
			return false
		}
		taken[it.slot(name)] = true
		m.tree[it.id] = show(Node{Place: core.Place{Parent: it.want.Parent, Name: name}, Dir: it.of.dir, Revision: it.revision})
		return true
	}
	for _, it := range slices.DeleteFunc(items, func(it *item) bool { return !it.isCopy() && give(it, it.want.Name) }) {
		for attempt := 0; !give(it, it.choice(attempt)); {
			attempt++
		}
		if m.list(!it.isCopy(), ConflictName, it.id); it.isCopy() {
			m.conflicts = append(m.conflicts, Conflict{ConflictContent, it.id, it.of.id})
		}
	}
}

// closure returns the ops that depend on none that is missing, and the IDs of the others.
func closure(ops []Op) (closed []Op, pending []core.OpID) {
	byID, has := map[core.OpID]Op{}, map[core.OpID]bool{}
	for _, op := range ops {
		byID[op.ID] = op
	}
	for _, id := range slices.SortedFunc(maps.Keys(byID), core.OpID.Compare) {
		op := byID[id]
		if has[id] = !slices.ContainsFunc(slices.Concat(op.Deps, op.Places, op.Contents), func(dep core.OpID) bool { return !has[dep] }); has[id] {
			closed = append(closed, op)
		} else {
			pending = append(pending, id)
		}
	}
	return closed, pending
}

func sumsOf(ops []Op) Sums {
	sums := Sums{}
	for _, op := range ops {
		sums.Add(op.ID.Replica, HashOf(op.Encode()))
	}
	return sums
}
