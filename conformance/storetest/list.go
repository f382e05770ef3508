package storetest

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var listPromises = []promise[core.MetaStore]{
	{"pages of any size give each node once, by Seq and then ID", pagesCoverAll},
	{"deleted nodes are listed only on request, and do not shorten a page", deletedOnRequest},
	{"deleted nodes can be listed alone", onlyDeleted},
	{"a node that changes is listed again, in its present state", changedNodeFollows},
	{"a cursor need not name a node", looseCursor},
}

func inFeedOrder(nodes ...node) []core.Node {
	states := make([]core.Node, len(nodes))
	for i, n := range nodes {
		states[i] = n.Node
	}
	slices.SortFunc(states, func(a, b core.Node) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), a.ID.Compare(b.ID)) })
	return states
}

func after(n core.Node) core.Cursor { return core.Cursor{Seq: n.Seq, Node: n.ID} }

func pagesCoverAll(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	files := f.files(f.space.Root, 24)
	for i, file := range files {
		file.ID[0] = byte(i * 107) // out of order, and on both sides of a sign bit
	}
	for commit := range slices.Chunk(files, 8) {
		f.commit(commit...)
	}
	wantPages(t, inFeedOrder(files...), func(last core.Node, limit int) []core.Node {
		return f.list(core.NodeQuery{After: after(last), Limit: limit})
	})
}

func onlyDeleted(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	f.twin().commit(remove(dir(f.space.Root, "another space's")))
	files := f.files(f.space.Root, 9)
	for commit := range slices.Chunk(files, 3) {
		f.commit(remove(commit[0]), remove(commit[1]), commit[2])
	}
	files[0].Deleted = false
	f.commit(files[0], remove(files[2]))
	deleted := slices.DeleteFunc(files, func(file node) bool { return !file.Deleted })
	for _, also := range []bool{false, true} {
		wantPages(t, inFeedOrder(deleted...), func(last core.Node, limit int) []core.Node {
			return f.list(core.NodeQuery{After: after(last), Limit: limit, Deleted: also, OnlyDeleted: true})
		})
	}
}

func deletedOnRequest(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	files := f.files(f.space.Root, 4)
	f.commit(files[:2]...)
	f.commit(remove(files[0]), remove(files[1]))
	f.commit(files[2:]...)
	wantEqual(t, "live nodes", f.list(core.NodeQuery{Limit: 2}), inFeedOrder(files[2:]...))
	wantEqual(t, "all nodes", f.list(core.NodeQuery{Limit: 4, Deleted: true}), inFeedOrder(files...))
}

func changedNodeFollows(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	a, b := f.file(f.space.Root, "a"), f.file(f.space.Root, "b")
	f.commit(a)
	cursor := after(a.Node)
	f.commit(b)
	f.commit(f.edit(a))
	f.commit(f.edit(a))
	wantEqual(t, "what follows the cursor", f.list(core.NodeQuery{After: cursor, Limit: 10}), []core.Node{b.Node, a.Node})
}

func looseCursor(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	a, b := f.file(f.space.Root, "a"), f.file(f.space.Root, "b")
	f.commit(a)
	f.commit(b)
	from := func(cursor core.Cursor) []core.Node { return f.list(core.NodeQuery{After: cursor, Limit: 10}) }
	highest := core.NodeID(slices.Repeat([]byte{0xff}, len(a.ID)))
	wantEqual(t, "after the lowest ID", from(core.Cursor{Seq: 1}), []core.Node{a.Node, b.Node})
	wantEqual(t, "after the highest ID", from(core.Cursor{Seq: 1, Node: highest}), []core.Node{b.Node})
	wantEqual(t, "after the head", from(core.Cursor{Seq: 99}), nil)
}
