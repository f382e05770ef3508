package storetest

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var historyPromises = []promise[core.MetaStore]{
	{"pages of any size give each commit once, in order", commitsInPages},
	{"pages of any size give each state once, by node and then Seq", statesInPages},
	{"NodesAt gives each node's state as of a commit", nodesAt},
	{"thinning passes over the head and checkpoints, and keeps the commit's ID", thinning},
	{"any state can be dropped but the present one", dropping},
	{"a purged node leaves only its versions, and raises OldestSeq", purging},
	{"purging passes over a node that lives or has changed", purgingIsConditional},
	{"the longest lists are thinned, dropped and purged whole", longestLists},
	{"checkpoints are listed by age and then name, until deleted", checkpointsAreListed},
	{"a checkpoint needs a free name and a commit that is kept", checkpointIsConditional},
}

func stateOf(n core.Node) core.StateKey { return core.StateKey{Node: n.ID, Seq: n.Seq} }

func statesOf(nodes ...node) (states []core.StateKey) {
	for _, n := range nodes {
		states = append(states, stateOf(n.Node))
	}
	return states
}

func inHistoryOrder(states []core.Node) []core.Node {
	return slices.SortedFunc(slices.Values(states), func(a, b core.Node) int { return cmp.Or(a.ID.Compare(b.ID), cmp.Compare(a.Seq, b.Seq)) })
}

// twin returns another space in which the same nodes can be committed.
func (f *fixture) twin() *fixture { return newFixture(f.t, f.store, f.user.Name+"'s twin") }

func (f *fixture) commits(after int64, limit int) []core.CommitRecord {
	f.t.Helper()
	commits, err := f.store.ListCommits(f.t.Context(), f.space.ID, after, limit)
	must(f.t, err)
	return commits
}

func (f *fixture) states(after core.StateKey, limit int) []core.Node {
	f.t.Helper()
	states, err := f.store.ListHistory(f.t.Context(), f.space.ID, after, limit)
	must(f.t, err)
	return states
}

func (f *fixture) wantAt(seq int64, ids []core.NodeID, want ...core.Node) {
	f.t.Helper()
	got, err := f.store.NodesAt(f.t.Context(), f.space.ID, seq, ids)
	must(f.t, err)
	wantEqual(f.t, "NodesAt", inHistoryOrder(got), inHistoryOrder(want))
}

func (f *fixture) wantThinned(want ...int64) {
	f.t.Helper()
	var got []int64
	for _, commit := range f.commits(0, core.MaxRecords) {
		if commit.Thinned {
			got = append(got, commit.Seq)
		}
	}
	wantEqual(f.t, "the thinned commits", got, want)
}

func (f *fixture) checkpoint(name string, seq int64) error {
	return f.store.CreateCheckpoint(f.t.Context(), f.space.ID, core.Checkpoint{Name: name, Seq: seq, Created: second(seq)})
}

func (f *fixture) wantCheckpoints(want ...core.Checkpoint) {
	f.t.Helper()
	got, err := f.store.Checkpoints(f.t.Context(), f.space.ID)
	must(f.t, err)
	wantEqual(f.t, "the checkpoints", got, want)
}

func commitsInPages(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	f.twin().commit()
	var all []core.CommitRecord
	for range 5 {
		head := f.commit()
		all = append(all, core.CommitRecord{ID: head.Commit, Seq: head.Seq, Time: head.Time, Device: f.device.ID})
	}
	wantPages(t, all, func(last core.CommitRecord, limit int) []core.CommitRecord { return f.commits(last.Seq, limit) })
}

func statesInPages(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	files := f.files(f.space.Root, 4)
	var all []core.Node
	for i, file := range files {
		file.ID[0] = byte(i * 107) // out of order, and on both sides of a sign bit
	}
	f.twin().commit(files...)
	for range 3 {
		f.commit(files...)
		for _, file := range files {
			all = append(all, file.Node)
			f.edit(file)
		}
	}
	wantPages(t, inHistoryOrder(all), func(last core.Node, limit int) []core.Node { return f.states(stateOf(last), limit) })
}

func nodesAt(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	a, b := f.file(f.space.Root, "a"), f.file(f.space.Root, "b")
	f.twin().commit(a, b)
	ids := []core.NodeID{a.ID, b.ID, a.ID, f.space.Root, core.NewID[core.NodeID]()}
	f.commit(a)
	first := a.Node
	f.commit(b)
	f.commit(remove(a))
	f.wantAt(0, ids)
	f.wantAt(1, ids, first)
	f.wantAt(2, ids, first, b.Node)
	f.wantAt(3, ids, a.Node, b.Node)
	f.wantAt(99, ids[:1], a.Node)
	f.wantAt(3, nil)
}

func thinning(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	twin, first := f.twin(), f.commit()
	for range 4 {
		f.commit()
		twin.commit()
	}
	must(t, f.checkpoint("kept", 2))
	must(t, twin.checkpoint("elsewhere", 3))
	for range 2 {
		must(t, store.ThinCommits(t.Context(), f.space.ID, []int64{5, 3, 2, 1, 3, 0, 6}))
		f.wantThinned(1, 3)
	}
	twin.wantThinned()
	f.wantCommit(first)

	f.commit()
	must(t, store.DeleteCheckpoint(t.Context(), f.space.ID, "kept"))
	must(t, store.ThinCommits(t.Context(), f.space.ID, []int64{2, 5}))
	f.wantThinned(1, 2, 3, 5)
}

func dropping(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	twin, a, b := f.twin(), f.file(f.space.Root, "a"), f.file(f.space.Root, "b")
	twin.commit(a)
	twinsA := a.Node
	f.commit(a, b)
	a1, b1 := a.Node, b.Node
	f.commit(f.edit(a), f.edit(b))
	a2, b2 := a.Node, b.Node
	f.commit(f.edit(a), remove(b))

	states := append(statesOf(a, b), stateOf(a1), stateOf(b2), stateOf(a1), core.StateKey{Node: core.NewID[core.NodeID](), Seq: 1})
	must(t, store.DropStates(t.Context(), f.space.ID, states))
	f.wantHistory(a.ID, a.Node, a2)
	f.wantHistory(b.ID, b.Node, b1)
	f.wantNodes(a, b)
	versions := []core.VersionID{a1.Version.ID}
	f.wantView(core.TreeQuery{Versions: versions}, view{versions: versions})
	twin.wantHistory(a.ID, twinsA)
}

func purging(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	twin, folder := f.twin(), dir(f.space.Root, "folder")
	file, early := f.file(folder.ID, "file"), f.file(f.space.Root, "early")
	twinsFile := new(*file)
	twin.commit(twinsFile)
	f.commit(folder, file, early)
	f.commit(remove(early))
	f.space.OldestSeq = f.commit(remove(folder), remove(file)).Seq
	f.commit()

	must(t, store.PurgeNodes(t.Context(), f.space.ID, statesOf(folder, file, file)))
	f.wantNodes(early)
	must(t, store.PurgeNodes(t.Context(), f.space.ID, statesOf(early))) // OldestSeq does not go back.
	f.wantNodes()
	wantEqual(t, "the history", f.states(core.StateKey{}, 10), nil)
	query := core.TreeQuery{Nodes: []core.NodeID{file.ID}, Folders: []core.NodeID{folder.ID}, Versions: []core.VersionID{file.Version.ID}}
	f.wantView(query, view{versions: query.Versions})
	twin.wantHistory(file.ID, twinsFile.Node)
	twin.wantView(query, view{[]node{twinsFile}, map[core.NodeID]int{folder.ID: 1}, query.Versions})
}

func purgingIsConditional(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	live, again := f.file(f.space.Root, "live"), f.file(f.space.Root, "again")
	f.commit(live, remove(again))
	listed, first := statesOf(live, again), again.Node
	f.commit(again)
	must(t, store.PurgeNodes(t.Context(), f.space.ID, append(listed, core.StateKey{Node: core.NewID[core.NodeID](), Seq: 2})))
	f.wantNodes(live, again)
	f.wantHistory(again.ID, again.Node, first)
}

func longestLists(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	files := f.files(f.space.Root, core.MaxRecords)
	f.commit(files...)
	past, states := statesOf(files...), inFeedOrder(files...)
	var ids []core.NodeID
	var seqs []int64
	for i, file := range files {
		ids, seqs = append(ids, remove(file).ID), append(seqs, int64(i))
	}
	f.commit(files...)
	f.wantAt(1, ids, states...)
	must(t, store.ThinCommits(t.Context(), f.space.ID, seqs))
	f.wantThinned(1)
	must(t, store.DropStates(t.Context(), f.space.ID, past))
	f.wantAt(1, ids)
	must(t, store.PurgeNodes(t.Context(), f.space.ID, statesOf(files...)))
	f.wantAt(2, ids)
}

func checkpointsAreListed(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	twin := f.twin()
	f.commit()
	all := []core.Checkpoint{
		{Name: "z", Seq: 1, Created: second(1), Cause: core.CauseBurst},
		{Name: "A", Seq: 1, Created: second(2), Cause: core.CauseRewind},
		{Name: oddText, Created: second(2)},
		{Name: "a", Seq: 1, Created: second(2)},
	}
	for _, i := range []int{3, 1, 0, 2} {
		must(t, store.CreateCheckpoint(t.Context(), f.space.ID, all[i]))
	}
	twin.wantCheckpoints()
	wantError(t, "deleting another space's", store.DeleteCheckpoint(t.Context(), twin.space.ID, "a"), core.ErrNotFound)
	f.wantCheckpoints(all...)
	must(t, store.DeleteCheckpoint(t.Context(), f.space.ID, "a"))
	wantError(t, "deleting it again", store.DeleteCheckpoint(t.Context(), f.space.ID, "a"), core.ErrNotFound)
	f.wantCheckpoints(all[:3]...)
}

func checkpointIsConditional(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	must(t, f.twin().checkpoint("name", 0))
	f.commit()
	f.commit()
	must(t, store.ThinCommits(t.Context(), f.space.ID, []int64{0, 1}))
	for _, seq := range []int64{-1, 1, 3} {
		wantError(t, "a commit that is not kept", f.checkpoint("name", seq), core.ErrStale)
	}
	must(t, f.checkpoint("name", 0))
	wantError(t, "a taken name", f.checkpoint("name", 2), core.ErrExists)
	f.wantCheckpoints(core.Checkpoint{Name: "name", Created: second(0)})
}
