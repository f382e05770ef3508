package storetest

import (
	"bytes"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var logPromises = []promise[core.MetaStore]{
	{"a replica is enrolled once, and found only in its space", enrolling},
	{"ops are listed in order, in all and by node", opsInPages},
	{"ops are found by their IDs, in their space", opsAreFound},
	{"a commit that is refused logs nothing", opsNeedTheirCommit},
	{"each commit keeps its frontier, and thinning leaves the log whole", logOutlastsThinning},
	{"large ops are kept whole, and listed and exported a few at a time", largeOps},
	{"a file may show an earlier version again", versionComesAgain},
	{"a base only moves forward, and claims its manifest", settingBase},
}

func (f *fixture) newReplica() core.Replica {
	return core.Replica{ID: core.NewID[core.ReplicaID](), Space: f.space.ID, User: f.user.ID, Device: f.device.ID, Created: second(1)}
}

func (f *fixture) enrol() core.Replica {
	f.t.Helper()
	replica := f.newReplica()
	must(f.t, f.store.Enrol(f.t.Context(), replica))
	return replica
}

func (f *fixture) wantReplicas(ids []core.ReplicaID, want ...core.Replica) {
	f.t.Helper()
	got, err := f.store.Replicas(f.t.Context(), f.space.ID, ids)
	must(f.t, err)
	byID := func(a, b core.Replica) int { return a.ID.Compare(b.ID) }
	wantEqual(f.t, "the replicas", slices.SortedFunc(slices.Values(got), byID), slices.SortedFunc(slices.Values(want), byID))
}

// ops returns some of a new replica. Their counters fall, so that no order by ID passes for the log's.
func (f *fixture) ops(node core.NodeID, count int) []core.LoggedOp {
	ops, replica := make([]core.LoggedOp, count), core.NewID[core.ReplicaID]()
	for i := range ops {
		ops[i] = core.LoggedOp{
			ID: core.OpID{Counter: 1<<40 - int64(i), Replica: replica}, Node: node, Device: f.device.ID,
			Data: append(replica[:], byte(i), 0, 0xff),
		}
		if i%2 == 0 {
			ops[i].Manifest = core.HashBlob(ops[i].Data)
		}
	}
	return ops
}

// logging gives a commit ops and a frontier.
func logging(change core.ChangeSet, ops ...core.LoggedOp) core.ChangeSet {
	change.Ops, change.Frontier = slices.Clone(ops), slices.Concat(change.Commit[:], []byte{0, 0xff})
	for i := range change.Ops {
		change.Ops[i].Seq, change.Ops[i].Index = change.Seq, i
	}
	return change
}

// log commits ops, and returns them with their places.
func (f *fixture) log(ops ...core.LoggedOp) []core.LoggedOp {
	f.t.Helper()
	change := logging(f.change(), ops...)
	must(f.t, f.apply(change))
	return change.Ops
}

func (f *fixture) listOps(after core.OpCursor, limit int) []core.LoggedOp {
	f.t.Helper()
	ops, err := f.store.ListOps(f.t.Context(), f.space.ID, after, limit)
	must(f.t, err)
	return ops
}

func (f *fixture) nodeOps(node core.NodeID, after core.OpCursor, limit int) []core.LoggedOp {
	f.t.Helper()
	ops, err := f.store.NodeOps(f.t.Context(), f.space.ID, node, after, limit)
	must(f.t, err)
	return ops
}

func (f *fixture) wantLog(want []core.LoggedOp) {
	f.t.Helper()
	wantEqual(f.t, "the log", f.listOps(core.OpCursor{}, core.MaxRecords), want)
}

func (f *fixture) wantFoundOps(ids []core.OpID, want ...core.LoggedOp) {
	f.t.Helper()
	got, err := f.store.FindOps(f.t.Context(), f.space.ID, ids)
	must(f.t, err)
	byID := func(a, b core.LoggedOp) int { return a.ID.Compare(b.ID) }
	wantEqual(f.t, "the ops found", slices.SortedFunc(slices.Values(got), byID), slices.SortedFunc(slices.Values(want), byID))
}

func (f *fixture) wantFrontier(seq int64, want []byte) {
	f.t.Helper()
	got, err := f.store.FrontierAt(f.t.Context(), f.space.ID, seq)
	must(f.t, err)
	wantEqual(f.t, "the frontier", got, want)
}

func enrolling(t T, store core.MetaStore) {
	ana := newFixture(t, store, "ana")
	studio, other := ana.team("studio"), ana.team("other")
	first, next := studio.enrol(), studio.enrol()
	usurper := first
	usurper.User = ana.twin().user.ID
	wantError(t, "enrolling again", store.Enrol(t.Context(), usurper), core.ErrExists)
	other.wantReplicas([]core.ReplicaID{first.ID})

	usurper.Space, usurper.Device = other.space.ID, core.DeviceID{}
	must(t, store.Enrol(t.Context(), usurper))
	other.wantReplicas([]core.ReplicaID{first.ID, next.ID}, usurper)
	studio.wantReplicas([]core.ReplicaID{next.ID, first.ID, core.NewID[core.ReplicaID](), next.ID}, first, next)
	studio.wantReplicas(nil)
}

func opsInPages(t T, store core.MetaStore) {
	ana := newFixture(t, store, "ana")
	studio, other := ana.team("studio"), ana.team("other")
	a, b := core.NewID[core.NodeID](), core.NewID[core.NodeID]()
	var all []core.LoggedOp
	for _, count := range []int{7, 1, 0, 3} {
		all = append(all, studio.log(slices.Concat(studio.ops(a, count), studio.ops(b, count), studio.ops(a, count/2))...)...)
		other.log(other.ops(a, 2)...)
	}
	wantPages(t, all, func(last core.LoggedOp, limit int) []core.LoggedOp { return studio.listOps(last.Cursor(), limit) })
	ofA := slices.DeleteFunc(slices.Clone(all), func(op core.LoggedOp) bool { return op.Node != a })
	wantPages(t, ofA, func(last core.LoggedOp, limit int) []core.LoggedOp { return studio.nodeOps(a, last.Cursor(), limit) })

	passed := core.AfterOps(1)
	wantEqual(t, "the ops after a commit", studio.listOps(passed, 100), all[17:])
	wantEqual(t, "a node's ops after a commit", studio.nodeOps(a, passed, 100), ofA[10:])
	wantEqual(t, "the ops of a node with none", studio.nodeOps(studio.space.Root, core.OpCursor{}, 100), nil)
}

func opsAreFound(t T, store core.MetaStore) {
	ana := newFixture(t, store, "ana")
	studio, other := ana.team("studio"), ana.team("other")
	ops, rival := studio.log(studio.ops(studio.space.Root, 80)...), studio.log(studio.ops(studio.space.Root, 1)...)
	ids := []core.OpID{ops[1].ID, {Counter: ops[1].ID.Counter, Replica: rival[0].ID.Replica}}
	for _, op := range ops[1:] {
		ids = append(ids, op.ID)
	}
	other.wantFoundOps(ids)
	namesake := ops[1]
	namesake.Data, namesake.Device = []byte("other"), core.DeviceID{}
	other.wantFoundOps(ids, other.log(namesake)...)
	studio.wantFoundOps(ids, ops[1:]...)
	studio.wantFoundOps(nil)
}

func opsNeedTheirCommit(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana").team("studio")
	logged, fresh, file := f.log(f.ops(f.space.Root, 2)...), f.ops(f.space.Root, 2), f.file(f.space.Root, "a")
	late, lacking := logging(f.change(file), fresh...), logging(f.change(file), fresh...)
	late.Epoch, lacking.Manifests = core.NewID[core.Epoch](), []core.BlobID{fresh[0].Manifest}
	wantError(t, "a commit of another epoch", f.apply(late), core.ErrStale)
	wantError(t, "a commit that lacks a manifest", f.apply(lacking), core.ErrStale)
	wantError(t, "an op that the space has", f.apply(logging(f.change(file), fresh[0], logged[1])), core.ErrExists)
	again := logging(f.change(file), fresh...)
	again.Commit = f.space.Head.Commit
	wantError(t, "a commit that the space has", f.apply(again), core.ErrExists)

	f.wantNodes()
	f.wantLog(logged)
	wantError(t, "the frontier", errorOf(store.FrontierAt(t.Context(), f.space.ID, 2)), core.ErrNotFound)
	f.wantLog(append(logged, f.log(fresh...)...))
}

func logOutlastsThinning(t T, store core.MetaStore) {
	ctx, f := t.Context(), newFixture(t, store, "ana").team("studio")
	file := f.file(f.space.Root, "a")
	made := logging(f.change(file), f.ops(file.ID, 1)...)
	must(t, f.apply(made))
	deleted := logging(f.change(remove(file)), f.ops(file.ID, 1)...)
	must(t, f.apply(deleted))
	f.commit()
	must(t, store.ThinCommits(ctx, f.space.ID, []int64{1, 2}))
	must(t, store.PurgeNodes(ctx, f.space.ID, statesOf(file)))

	f.wantLog(slices.Concat(made.Ops, deleted.Ops))
	wantEqual(t, "the purged node's ops", f.nodeOps(file.ID, core.OpCursor{}, 10), slices.Concat(made.Ops, deleted.Ops))
	for seq, frontier := range [][]byte{nil, made.Frontier, deleted.Frontier} {
		f.wantFrontier(int64(seq), frontier)
	}
	wantError(t, "a commit without a frontier", errorOf(store.FrontierAt(ctx, f.space.ID, 3)), core.ErrNotFound)
	wantError(t, "another space's frontier", errorOf(store.FrontierAt(ctx, f.team("other").space.ID, 1)), core.ErrNotFound)
}

func largeOps(t T, store core.MetaStore) {
	const size = 256 << 10
	const fit = core.MaxLogBytes / size
	f := newFixture(t, store, "ana").team("studio")
	ops := f.ops(f.space.Root, fit+2)
	for i := range ops {
		ops[i].Data = bytes.Repeat([]byte{byte(i)}, size)
	}
	ops = f.log(ops...)
	wantSame := func(what string, got, want []core.LoggedOp) { // which are too long to show
		t.Helper()
		if !slices.EqualFunc(got, want, func(a, b core.LoggedOp) bool { return a.ID == b.ID && bytes.Equal(a.Data, b.Data) }) {
			t.Errorf("%s has %d ops, which are not the %d expected", what, len(got), len(want))
		}
	}
	wantSame("the first page", f.listOps(core.OpCursor{}, 100), ops[:fit])
	wantSame("the node's first page", f.nodeOps(f.space.Root, core.OpCursor{}, 100), ops[:fit])
	wantSame("the second page", f.listOps(ops[fit-1].Cursor(), 100), ops[fit:])

	var exported []core.LoggedOp
	for part, err := range store.Export(t.Context()) {
		must(t, err)
		if exported = append(exported, part.Ops...); len(part.Ops) > fit {
			t.Errorf("a part of the export has %d large ops", len(part.Ops))
		}
	}
	slices.SortFunc(exported, func(a, b core.LoggedOp) int { return a.Index - b.Index })
	wantSame("the export", exported, ops)
}

func versionComesAgain(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana").team("studio")
	file := f.file(f.space.Root, "a")
	f.commit(file)
	first := file.Node
	f.commit(f.edit(file))
	between := file.Node
	file.Version = first.Version
	f.commit(file)
	f.wantHistory(file.ID, file.Node, between, first)
}

func settingBase(t T, store core.MetaStore) {
	ctx, ana := t.Context(), newFixture(t, store, "ana")
	f, other := ana.team("studio"), ana.team("other")
	manifests := blobIDs(f.upload(newEntries(core.BlobManifest, "base", 3)))
	f.commit()
	f.commit()
	for i, seq := range []int64{1, 2, 2} {
		listed := slices.DeleteFunc(f.allBlobs(core.BlobManifest), func(blob core.BlobRecord) bool { return blob.ID != manifests[i] })
		f.space.Base = core.Base{Seq: seq, Manifest: manifests[i]}
		must(t, store.SetBase(ctx, f.space.ID, f.space.Base))
		f.wantCondemned(listed, 0)
		wantSpaces(t, store, ana.space, f.space, other.space)
	}
	must(t, store.SetBase(ctx, f.space.ID, core.Base{Seq: 1, Manifest: manifests[0]}))
	wantError(t, "a base past the head", store.SetBase(ctx, f.space.ID, core.Base{Seq: 3, Manifest: manifests[0]}), core.ErrStale)
	foreign := other.upload(newEntries(core.BlobManifest, "another space's", 1))[0].ID
	wantError(t, "a manifest that the space lacks", store.SetBase(ctx, f.space.ID, core.Base{Seq: 2, Manifest: foreign}), core.ErrStale)
	f.commit()
	wantSpaces(t, store, ana.space, f.space, other.space)
}
