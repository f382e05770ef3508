package storetest

import (
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var indexPromises = []promise[core.MetaStore]{
	{"the blobs that a space has are found, each once", blobsAreFound},
	{"thousands of blobs are indexed and found in one call", manyBlobs},
	{"a chunk and a manifest may have one ID", kindsAreApart},
	{"spaces share no blobs", blobsAreApart},
	{"a blob that the space already has keeps its place", blobKeepsPlace},
	{"a pack may hold one blob twice", blobTwiceInPack},
	{"only a pending pack can be indexed", onlyPending},
	{"a pack ID is never used twice", packIDOnce},
	{"racing packs of the same blobs all succeed", racingPacks},
}

func blobsAreFound(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	absent := blobIDs(newEntries(core.BlobChunk, "absent", 2))
	held := f.upload(inPack(core.NewID[core.PackID](), newEntries(core.BlobChunk, "held", 3)))
	f.wantBlobs(core.BlobChunk, nil, nil)
	f.wantBlobs(core.BlobChunk, absent, nil)
	f.wantBlobs(core.BlobChunk, []core.BlobID{held[1].ID}, held[1:2])

	// By now one of them is touched and the others are not.
	ids := slices.Concat(blobIDs(held), absent, blobIDs(held))
	given := slices.Clone(ids)
	f.wantBlobs(core.BlobChunk, ids, held)
	wantEqual(t, "the caller's IDs", ids, given)
}

func manyBlobs(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	entries := newEntries(core.BlobChunk, "many", 40_000) // more than one SQLite statement can bind
	held := f.upload(entries[:2003])
	f.wantBlobs(core.BlobChunk, slices.Concat(blobIDs(entries), blobIDs(held)), held)
}

func kindsAreApart(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	both := f.upload(slices.Concat(newEntries(core.BlobChunk, "same", 2), newEntries(core.BlobManifest, "same", 1)))
	f.wantBlobs(core.BlobChunk, blobIDs(both), both[:2])
	f.wantBlobs(core.BlobManifest, blobIDs(both), both[2:])
}

func blobsAreApart(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	entries := newEntries(core.BlobChunk, "same", 2)
	ids := blobIDs(entries)
	anas := ana.upload(entries)
	ben.wantBlobs(core.BlobChunk, ids, nil)
	ben.wantBlobs(core.BlobChunk, ids, ben.upload(entries[:1]))
	ana.wantBlobs(core.BlobChunk, ids, anas)
}

func blobKeepsPlace(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	entries := newEntries(core.BlobChunk, "blob", 2)
	first := f.upload(entries[:1])
	entries[0].Offset, entries[0].Length = 5000, 17
	later := f.upload(entries)
	f.wantBlobs(core.BlobChunk, blobIDs(entries), []core.BlobEntry{first[0], later[1]})
}

func blobTwiceInPack(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	entries := newEntries(core.BlobChunk, "blob", 10)
	entries[1].ID = entries[0].ID
	placed := f.upload(entries)
	got, err := store.FindBlobs(t.Context(), f.space.ID, core.BlobChunk, blobIDs(entries[:2]))
	must(t, err)
	if len(got) != 1 || !slices.Contains(placed[:2], got[0]) {
		t.Errorf("found %+v, want one of %+v", got, placed[:2])
	}
}

func onlyPending(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	pack, entries := f.newPack(), newEntries(core.BlobChunk, "blob", 1)
	wantError(t, "a pack that was not begun", store.IndexPack(t.Context(), core.PackContents{Pack: pack.ID, Entries: entries, At: second(1)}), core.ErrStale)
	must(t, store.BeginPack(t.Context(), pack))
	must(t, store.IndexPack(t.Context(), core.PackContents{Pack: pack.ID, At: second(1)}))
	wantError(t, "a pack that is indexed", store.IndexPack(t.Context(), core.PackContents{Pack: pack.ID, Entries: entries, At: second(1)}), core.ErrStale)
	f.wantBlobs(core.BlobChunk, blobIDs(entries), nil)
}

func packIDOnce(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	pack := f.newPack()
	must(t, store.BeginPack(t.Context(), pack))
	wantError(t, "a pending pack's ID", store.BeginPack(t.Context(), pack), core.ErrExists)
	must(t, store.IndexPack(t.Context(), core.PackContents{Pack: pack.ID, Entries: newEntries(core.BlobChunk, "blob", 1), At: second(1)}))
	wantError(t, "an indexed pack's ID", store.BeginPack(t.Context(), pack), core.ErrExists)
}

func racingPacks(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	entries := newEntries(core.BlobChunk, "blob", 100)
	must(t, errors.Join(race(func(i int) error {
		pack, mine := f.newPack(), slices.Clone(entries)
		if i%2 == 1 {
			slices.Reverse(mine) // A store that locks rows in the order given would deadlock.
		}
		return errors.Join(store.BeginPack(t.Context(), pack), store.IndexPack(t.Context(), core.PackContents{Pack: pack.ID, Entries: mine, At: second(int64(i))}))
	})...))

	// Each call is atomic, so the first has placed them all.
	first, err := store.FindBlobs(t.Context(), f.space.ID, core.BlobChunk, blobIDs(entries[:1]))
	must(t, err)
	if len(first) != 1 {
		t.Fatalf("found %d entries for one blob", len(first))
	}
	f.wantBlobs(core.BlobChunk, blobIDs(entries), inPack(first[0].Pack, entries))
}
