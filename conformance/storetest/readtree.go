package storetest

import (
	"github.com/craft-cloud/craft-cloud/core"
)

var readTreePromises = []promise[core.MetaStore]{
	{"a view leaves out what was not asked for or does not exist", viewLeavesOut},
	{"a view has each node once, deleted or not, with all its ancestors", viewHasAncestors},
	{"a view reaches the root from the greatest depth", viewOfDeepTree},
	{"a slot yields only the live node in it", viewOfSlots},
	{"child counts follow creates, moves, deletes and restores", childCounts},
	{"a version is known from its commit on", knownVersions},
	{"a view and a page each come from one snapshot", readsAreSnapshots},
}

func viewLeavesOut(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	f.commit(f.file(f.space.Root, "a"))
	f.wantView(core.TreeQuery{}, view{})
	unknown := core.NewID[core.NodeID]()
	f.wantView(core.TreeQuery{
		Nodes:    []core.NodeID{unknown, f.space.Root, {}},
		Slots:    []core.Slot{{Parent: unknown, Key: "a"}, {Parent: f.space.Root, Key: "%"}},
		Folders:  []core.NodeID{unknown},
		Versions: []core.VersionID{core.NewID[core.VersionID]()},
	}, view{})
}

func viewHasAncestors(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	top, elsewhere := dir(f.space.Root, "top"), dir(f.space.Root, "elsewhere")
	middle := dir(top.ID, "middle")
	a, b := f.file(middle.ID, "a"), f.file(middle.ID, "b")
	f.commit(top, elsewhere, middle, a, b)
	f.wantView(core.TreeQuery{Nodes: []core.NodeID{a.ID, b.ID, a.ID, top.ID}}, view{nodes: []node{top, middle, a, b}})
	f.wantView(core.TreeQuery{Nodes: []core.NodeID{a.ID}, Slots: []core.Slot{slotOf(middle), slotOf(a)}}, view{nodes: []node{top, middle, a}})

	f.commit(move(middle, elsewhere.ID, "middle"))
	f.commit(remove(a), remove(b), remove(middle))
	f.wantView(core.TreeQuery{Nodes: []core.NodeID{a.ID}}, view{nodes: []node{elsewhere, middle, a}})
}

func viewOfDeepTree(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	var chain []node
	parent := f.space.Root
	for range core.MaxDepth {
		chain = append(chain, dir(parent, "deeper"))
		parent = chain[len(chain)-1].ID
	}
	file := f.file(parent, "a")
	chain = append(chain, file)
	f.commit(chain...)
	f.wantView(core.TreeQuery{Nodes: []core.NodeID{file.ID}}, view{nodes: chain})
}

func viewOfSlots(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	folder := dir(f.space.Root, "A")
	inner, gone, moved := f.file(folder.ID, oddText), f.file(folder.ID, "gone"), f.file(folder.ID, "before")
	f.commit(folder, inner, gone, moved, f.file(folder.ID, "a"))
	left := slotOf(moved)
	f.commit(remove(gone), move(moved, folder.ID, "after"))

	f.wantView(core.TreeQuery{Slots: []core.Slot{slotOf(gone), left, {Parent: f.space.Root, Key: "A"}}}, view{})
	f.wantView(core.TreeQuery{Slots: []core.Slot{slotOf(inner), slotOf(folder), slotOf(moved), slotOf(inner)}},
		view{nodes: []node{folder, inner, moved}})
}

func childCounts(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	root := f.space.Root
	a, b := dir(root, "a"), dir(root, "b")
	x, y := f.file(a.ID, "x"), f.file(a.ID, "y")
	wantAfter := func(want map[core.NodeID]int, nodes ...node) {
		t.Helper()
		f.commit(nodes...)
		f.wantView(core.TreeQuery{Folders: []core.NodeID{root, a.ID, b.ID, a.ID}}, view{children: want})
	}
	wantAfter(map[core.NodeID]int{root: 2, a.ID: 2}, a, b, x, y, remove(f.file(b.ID, "born deleted")))
	wantAfter(map[core.NodeID]int{root: 2, a.ID: 2}, f.edit(x), move(y, a.ID, "z"))
	wantAfter(map[core.NodeID]int{root: 2, a.ID: 1, b.ID: 1}, move(x, b.ID, "x"))
	wantAfter(map[core.NodeID]int{root: 2, b.ID: 1}, remove(y))
	wantAfter(map[core.NodeID]int{root: 2, b.ID: 1}, move(y, b.ID, "still deleted"))
	y.Deleted = false
	wantAfter(map[core.NodeID]int{root: 1, a.ID: 1, b.ID: 2}, y, move(b, a.ID, "b"))
}

func knownVersions(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	file := f.file(f.space.Root, "a")
	first := file.Version.ID
	f.commit(file, dir(f.space.Root, "folder"))
	next := f.edit(file).Version.ID
	query := core.TreeQuery{Versions: []core.VersionID{first, next, first, {}}}
	f.wantView(query, view{versions: []core.VersionID{first}})
	f.commit(file)
	f.commit(remove(file))
	f.wantView(query, view{versions: []core.VersionID{first, next}})
}

// readsAreSnapshots reads while commits each touch one file and add another.
func readsAreSnapshots(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	space, root := f.space.ID, f.space.Root
	busy := f.file(root, "busy")
	f.commit(busy)
	query := core.TreeQuery{Nodes: []core.NodeID{busy.ID}, Folders: []core.NodeID{root}}

	during(t, func() error {
		for _, file := range f.files(root, 50) {
			if err := f.apply(f.change(busy, file)); err != nil {
				return err
			}
		}
		return nil
	}, func() {
		got, err := store.ReadTree(t.Context(), space, query)
		must(t, err)
		if seq := got.Space.Head.Seq; len(got.Nodes) != 1 || got.Nodes[0].Seq != seq || int64(got.Children[root]) != seq {
			t.Fatalf("a view mixes the states of several commits: %+v", got)
		}
		page, err := store.ListNodes(t.Context(), space, core.NodeQuery{Limit: 100})
		must(t, err)
		if seq := page.Space.Head.Seq; int64(len(page.Nodes)) != seq {
			t.Fatalf("a page at sequence number %d has %d nodes, want as many", seq, len(page.Nodes))
		}
	})
}
