package storetest

import (
	"context"
	"errors"
	"math"

	"github.com/craft-cloud/craft-cloud/core"
)

var applyPromises = []promise[core.MetaStore]{
	{"a commit stores every field and moves the head", commitStoresAll},
	{"a commit's tally takes the place of the space's", tallyIsReplaced},
	{"a commit of no nodes moves the head", emptyCommit},
	{"a commit of a thousand nodes is stored whole", largeCommit},
	{"history holds each state of a node, newest first", historyIsWhole},
	{"every commit is found where it stands", commitsAreFound},
	{"a commit at the wrong sequence number is ErrStale", wrongSeq},
	{"a commit in an old epoch is ErrStale", wrongEpoch},
	{"a commit is ErrStale unless the space holds all its manifests", missingManifest},
	{"a commit ID is used once", repeatedCommitID},
	{"two live nodes never share a slot", sharedSlot},
	{"nodes may swap slots in one commit", swappedSlots},
	{"a deleted node gives up its slot", freedSlot},
	{"commits to different spaces do not conflict", parallelSpaces},
	{"a cancelled commit is whole or absent", cancelledCommit},
}

func (f *fixture) wantCommit(want core.Position) {
	f.t.Helper()
	got, err := f.store.FindCommit(f.t.Context(), f.space.ID, want.Commit)
	must(f.t, err)
	wantEqual(f.t, "the commit's position", got, want)
}

// wantRefused adds a new file to change, and checks that nothing of it is left.
func (f *fixture) wantRefused(change core.ChangeSet, want error) {
	f.t.Helper()
	everything := core.NodeQuery{Limit: 1000, Deleted: true}
	before := f.list(everything)
	parent := core.NewID[core.NodeID]()
	probe := f.file(parent, "probe")
	probe.Seq, probe.Changed = change.Seq, change.Time
	change.Nodes = append([]core.SlottedNode{*probe}, change.Nodes...)

	wantError(f.t, "Apply", f.store.Apply(f.t.Context(), f.space.ID, change), want)
	wantEqual(f.t, "the nodes after a refusal", f.list(everything), before)
	f.wantHistory(probe.ID)
	f.wantView(core.TreeQuery{Folders: []core.NodeID{parent}, Versions: []core.VersionID{probe.Version.ID}}, view{})
	if change.Commit != f.space.Head.Commit {
		wantError(f.t, "FindCommit", errorOf(f.store.FindCommit(f.t.Context(), f.space.ID, change.Commit)), core.ErrNotFound)
	}
}

func commitStoresAll(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	folder := dir(f.space.Root, oddText)
	old, edited, empty := f.file(folder.ID, "007"), f.edit(f.file(folder.ID, "7")), f.file(folder.ID, "NULL")
	old.Version.ModTime, edited.Version.ModTime = math.MinInt64, math.MaxInt64
	empty.Version.Size, empty.Version.ModTime = 0, 0
	f.commit(old, edited, folder, empty) // Children may come before their folder.
	f.wantNodes(folder, old, edited, empty)
	f.wantView(core.TreeQuery{Nodes: []core.NodeID{old.ID, edited.ID, empty.ID}}, view{nodes: []node{folder, old, edited, empty}})
	wantSpaces(t, store, f.space)
}

func tallyIsReplaced(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	for _, tally := range []core.Tally{someTally, {Files: 1}} {
		change := ana.change()
		change.Tally = tally
		must(t, ana.apply(change))
		wantSpaces(t, store, ana.space, ben.space)
	}
}

func emptyCommit(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	f.wantCommit(f.commit())
	f.wantNodes()
}

func largeCommit(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	files := f.files(f.space.Root, 1003)
	f.commit(files...)
	query := core.TreeQuery{Folders: []core.NodeID{f.space.Root}}
	for i, file := range files {
		query.Versions = append(query.Versions, file.Version.ID)
		f.edit(file)
		if i%2 == 0 {
			query.Nodes = append(query.Nodes, file.ID)
		} else {
			query.Slots = append(query.Slots, slotOf(file))
		}
	}
	f.commit(files...)
	f.wantView(query, view{files, map[core.NodeID]int{f.space.Root: len(files)}, query.Versions})
}

func historyIsWhole(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	folder, file := dir(f.space.Root, "folder"), f.file(f.space.Root, "a")
	f.commit(folder, file)
	states := []core.Node{file.Node}
	for _, step := range []func(){
		func() { f.edit(file) },
		func() { move(file, folder.ID, "B") },
		func() { remove(file) },
		func() { file.Deleted = false },
	} {
		step()
		f.commit(file)
		states = append([]core.Node{file.Node}, states...)
	}
	f.wantHistory(file.ID, states...)
	f.wantHistory(folder.ID, folder.Node)
	f.wantHistory(f.space.Root)
	f.wantHistory(core.NewID[core.NodeID]())
}

func commitsAreFound(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	file := f.file(f.space.Root, "a")
	for _, position := range []core.Position{f.commit(file), f.commit(f.edit(file)), f.commit(remove(file))} {
		f.wantCommit(position)
	}
	for _, unknown := range []core.CommitID{{}, core.NewID[core.CommitID]()} {
		wantError(t, "FindCommit", errorOf(store.FindCommit(t.Context(), f.space.ID, unknown)), core.ErrNotFound)
	}
}

func wrongSeq(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	first := f.change(dir(f.space.Root, "a"))
	must(t, f.apply(first))
	f.wantRefused(first, core.ErrStale)
	for _, seq := range []int64{0, 1, 3} {
		change := f.change()
		change.Seq = seq
		f.wantRefused(change, core.ErrStale)
	}
}

func wrongEpoch(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	late := f.change()
	f.resetEpoch()
	f.wantRefused(late, core.ErrStale)
	f.wantCommit(f.commit())
}

func missingManifest(t T, store core.MetaStore) {
	f, other := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	held := blobIDs(f.upload(newEntries(core.BlobManifest, "held", 100)))
	for _, missing := range []core.BlobID{
		core.HashBlob([]byte("never uploaded")),
		f.upload(newEntries(core.BlobChunk, "only a chunk", 1))[0].ID,
		other.upload(newEntries(core.BlobManifest, "another space's", 1))[0].ID,
	} {
		change := f.change()
		change.Manifests = append([]core.BlobID{held[0], missing}, held...)
		f.wantRefused(change, core.ErrStale)
	}
	change := f.change()
	change.Manifests = append([]core.BlobID{held[0]}, held...) // Equal files name one manifest twice.
	must(t, f.apply(change))
}

func repeatedCommitID(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	first := f.commit(dir(f.space.Root, "a"))
	again := f.change()
	again.Commit = first.Commit
	f.wantRefused(again, core.ErrExists)
	f.wantCommit(first)
}

func sharedSlot(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	root := f.space.Root
	a, b := dir(root, "a"), dir(root, "b")
	f.commit(a, b)
	f.wantRefused(f.change(f.file(root, "A")), core.ErrExists)
	f.wantRefused(f.change(move(new(*b), root, "A")), core.ErrExists)
	f.wantRefused(f.change(dir(root, "c"), dir(root, "C")), core.ErrExists)

	// Only the key counts, byte for byte: the store does no folding of its own.
	upper := dir(root, "A")
	upper.Key = "A"
	f.commit(upper, dir(root, "a "), dir(root, "á"), dir(a.ID, "a"))
}

func swappedSlots(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	files := f.files(f.space.Root, 200)
	f.commit(files...)
	firstName := files[0].Name
	for i, file := range files[1:] {
		move(files[i], f.space.Root, file.Name)
	}
	move(files[len(files)-1], f.space.Root, firstName)
	f.commit(files...)
	f.wantNodes(files...)
	f.wantView(core.TreeQuery{Slots: []core.Slot{slotOf(files[0])}}, view{nodes: files[:1]})
}

func freedSlot(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	one, two, three := f.file(f.space.Root, "a"), f.file(f.space.Root, "a"), f.file(f.space.Root, "a")
	f.commit(one)
	f.commit(two, remove(one))
	f.commit(remove(two))
	f.commit(three)
	f.wantNodes(one, two, three)
	f.wantView(core.TreeQuery{Slots: []core.Slot{slotOf(one)}}, view{nodes: []node{three}})
}

func parallelSpaces(t T, store core.MetaStore) {
	var fixtures [racers]*fixture
	var files [racers][]node
	for i := range fixtures {
		f := newFixture(t, store, string(rune('a'+i)))
		fixtures[i], files[i] = f, f.files(f.space.Root, 5)
	}
	must(t, errors.Join(race(func(i int) (err error) {
		for _, file := range files[i] {
			err = errors.Join(err, fixtures[i].apply(fixtures[i].change(file)))
		}
		return err
	})...))
	for i, f := range fixtures {
		f.wantNodes(files[i]...)
	}
}

func cancelledCommit(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	files := f.files(f.space.Root, 100)
	f.commit(files...)
	for round := range 20 {
		change := f.change(files...)
		err := cancelledMidway(t, round, func(ctx context.Context) error { return store.Apply(ctx, f.space.ID, change) })
		if err == nil {
			f.space.Head = positionOf(change)
		} else {
			// It may have happened or not. Sending it again settles that.
			wantError(t, "a cancelled Apply", err, context.Canceled)
			if err := f.apply(change); err != nil {
				wantError(t, "the same Apply again", err, core.ErrStale)
				f.space.Head = positionOf(change)
			}
		}
		f.wantCommit(f.space.Head)
		wantEqual(t, "nodes that the commit changed", len(f.list(core.NodeQuery{After: core.Cursor{Seq: change.Seq}, Limit: 1000})), len(files))
	}
}
