package storetest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var placePromises = []promise[core.MetaStore]{
	{"NodesNamed matches a name by its bytes, in one folder of one space", namesMatchExactly},
	{"NodesNamed answers the longest list", longestPlaces},
	{"pages of any size give each of a folder's past children once, by name", childrenInPages},
	{"places and children are exact at every kept commit of a random history", randomHistories},
}

// orderedNames are in the order of their bytes, which is neither a dictionary's nor that of UTF-16.
var orderedNames = []string{"B", oddText, "a", "a b", "a-c", "a.b", "a_a", "ab", "e\u0301", "z", "é", "\uff5e", "🎨"}

func (f *fixture) wantNamed(seq int64, places []core.Place, want ...core.Node) {
	f.t.Helper()
	got, err := f.store.NodesNamed(f.t.Context(), f.space.ID, seq, places)
	must(f.t, err)
	wantEqual(f.t, fmt.Sprint("NodesNamed at commit ", seq), inHistoryOrder(got), inHistoryOrder(want))
}

func (f *fixture) children(seq int64, folder core.NodeID, after string, limit int) []core.Node {
	f.t.Helper()
	children, err := f.store.ChildrenAt(f.t.Context(), f.space.ID, seq, folder, after, limit)
	must(f.t, err)
	return children
}

func namesMatchExactly(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	root, twin := f.space.Root, f.twin()
	file := f.file(root, "Café")
	f.commit(file)
	first := file.Node
	twin.commit(f.file(root, "Café"), f.file(root, "elsewhere"))
	twin.commit(remove(new(*file)))
	f.commit()
	f.commit(move(file, root, "café"))

	misses := []core.Place{{Parent: file.ID, Name: "Café"}}
	for _, name := range []string{"", "CAFÉ", "Cafe\u0301", "Café ", "Caf", "Caf_", "%", "elsewhere"} {
		misses = append(misses, core.Place{Parent: root, Name: name})
	}
	both := []core.Place{first.Place, file.Place, first.Place, file.Place}
	f.wantNamed(2, misses)
	f.wantNamed(2, nil)
	f.wantNamed(0, both)
	f.wantNamed(2, both, first)
	f.wantNamed(2, both[1:2])
	f.wantNamed(99, both, file.Node)
	wantEqual(t, "the root's children", f.children(2, root, "", 10), []core.Node{first})
}

func longestPlaces(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	files := f.files(f.space.Root, core.MaxRecords)
	f.commit(files...)
	var places []core.Place
	for _, file := range files {
		places = append(places, file.Place)
	}
	places[len(places)-1] = places[0] // far from its repeat
	f.wantNamed(1, places, inFeedOrder(files[:len(files)-1]...)...)
}

func childrenInPages(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	root := f.space.Root
	var kept, gone, late []node
	for _, name := range slices.Backward(orderedNames) {
		kept, gone, late = append(kept, f.file(root, name)), append(gone, dir(root, name+" gone")), append(late, dir(root, name+" late"))
	}
	f.commit(slices.Concat(kept, gone)...)
	for i := range kept {
		f.edit(kept[i])
		remove(gone[i])
	}
	seq := f.commit(slices.Concat(kept, gone)...).Seq
	var all []core.Node
	for _, file := range slices.Backward(kept) {
		all = append(all, file.Node)
	}
	f.commit(append(late, remove(kept[0]), f.edit(kept[1]))...)

	wantPages(t, all, func(last core.Node, limit int) []core.Node { return f.children(seq, root, last.Name, limit) })
	wantEqual(t, "the page after a name that is not there", f.children(seq, root, "C", 2), all[1:3])
	wantEqual(t, "an unknown folder's children", f.children(seq, core.NewID[core.NodeID](), "", 10), nil)
}

// pastTrees is a plain model of a history: a whole copy of the tree for each commit that is kept.
type pastTrees struct {
	*fixture
	random  *rand.Rand
	folders []core.NodeID
	places  []core.Place // few, so that nodes often follow each other in one
	nodes   []node
	states  []core.StateKey
	trees   map[int64]map[core.Place]core.Node
}

func randomHistories(t T, store core.MetaStore) {
	for seed := range uint64(3) {
		p := &pastTrees{
			fixture: newFixture(t, store, fmt.Sprint("seed ", seed)), random: rand.New(rand.NewPCG(seed, 0)),
			folders: []core.NodeID{{1}, {2}}, trees: map[int64]map[core.Place]core.Node{0: {}},
		}
		for _, folder := range p.folders {
			for _, name := range orderedNames[:5] {
				p.places = append(p.places, core.Place{Parent: folder, Name: name})
			}
		}
		for range 2 {
			for range 20 {
				p.commitAtRandom()
			}
			p.check()
			p.thinAtRandom()
			p.check()
		}
	}
}

func pick[V any](random *rand.Rand, from []V) V { return from[random.IntN(len(from))] }

// changeAtRandom returns the nodes that it changed.
func (p *pastTrees) changeAtRandom() []node {
	place := pick(p.random, p.places)
	at := slices.IndexFunc(p.nodes, func(n node) bool { return n.Place == place && !n.Deleted })
	if at < 0 {
		if len(p.nodes) == 0 || p.random.IntN(3) == 0 {
			p.nodes = append(p.nodes, p.file(place.Parent, place.Name))
			return p.nodes[len(p.nodes)-1:]
		}
		comer := pick(p.random, p.nodes)
		comer.Deleted = false
		return []node{move(comer, place.Parent, place.Name)}
	}
	holder, other := p.nodes[at], pick(p.random, p.nodes)
	switch p.random.IntN(3) {
	case 0:
		return []node{p.edit(holder)}
	case 1:
		return []node{remove(holder)}
	default: // a swap, or with a deleted node a replacement
		holder.Deleted, other.Deleted = other.Deleted, holder.Deleted
		return []node{move(holder, other.Parent, other.Name), move(other, place.Parent, place.Name)}
	}
}

func (p *pastTrees) commitAtRandom() {
	changed := map[node]bool{}
	for range 1 + p.random.IntN(3) {
		for _, n := range p.changeAtRandom() {
			changed[n] = true
		}
	}
	nodes := slices.DeleteFunc(slices.Clone(p.nodes), func(n node) bool { return !changed[n] })
	seq := p.commit(nodes...).Seq
	p.states = append(p.states, statesOf(nodes...)...)
	p.trees[seq] = map[core.Place]core.Node{}
	for _, n := range p.nodes {
		if !n.Deleted {
			p.trees[seq][n.Place] = n.Node
		}
	}
}

// thinAtRandom thins about half of the commits, and drops the states that no other commit sees.
func (p *pastTrees) thinAtRandom() {
	var thinned []int64
	seen, newest := map[core.StateKey]bool{}, map[core.NodeID]core.StateKey{}
	for seq := int64(1); seq <= p.space.Head.Seq; seq++ {
		for _, state := range p.states {
			if state.Seq == seq {
				newest[state.Node] = state
			}
		}
		if seq < p.space.Head.Seq && (p.trees[seq] == nil || p.random.IntN(2) == 0) {
			thinned = append(thinned, seq)
			delete(p.trees, seq)
			continue
		}
		for _, state := range newest {
			seen[state] = true
		}
	}
	unseen := slices.DeleteFunc(slices.Clone(p.states), func(state core.StateKey) bool { return seen[state] })
	must(p.t, p.store.ThinCommits(p.t.Context(), p.space.ID, thinned))
	must(p.t, p.store.DropStates(p.t.Context(), p.space.ID, unseen))
}

func (p *pastTrees) check() {
	for _, seq := range slices.Sorted(maps.Keys(p.trees)) {
		live := slices.SortedFunc(maps.Values(p.trees[seq]), func(a, b core.Node) int { return cmp.Compare(a.Name, b.Name) })
		p.wantNamed(seq, p.places, live...)
		for _, folder := range p.folders {
			want := slices.DeleteFunc(slices.Clone(live), func(n core.Node) bool { return n.Parent != folder })
			wantEqual(p.t, fmt.Sprintf("%s: ChildrenAt commit %d", p.user.Name, seq), p.children(seq, folder, "", len(p.places)), want)
		}
	}
}
