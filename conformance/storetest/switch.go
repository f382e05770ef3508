package storetest

import "github.com/craft-cloud/craft-cloud/core"

// noStore is the blob store of a database that was never given one.
var noStore core.StoreID

var switchPromises = []promise[core.MetaStore]{
	{"the blob store is switched only from the present one, with all its packs", switchIsConditional},
	{"a pack that was put in another blob store is not indexed", packOfAnotherStore},
}

func wantBlobStore(t T, store core.MetaStore, want core.StoreID) {
	t.Helper()
	got, err := store.BlobStore(t.Context())
	must(t, err)
	wantEqual(t, "the blob store", got, want)
}

func switchIsConditional(t T, store core.MetaStore) {
	ctx, first, next := t.Context(), core.NewID[core.StoreID](), core.NewID[core.StoreID]()
	wantBlobStore(t, store, noStore)
	for _, name := range []string{"ana", "ben"} {
		f := newFixture(t, store, name)
		f.upload(newEntries(core.BlobChunk, "blob", 1))
		must(t, store.BeginPack(ctx, f.newPack()))
	}
	must(t, store.SwitchBlobStore(ctx, noStore, first, 2))
	wantError(t, "a switch from an earlier store", store.SwitchBlobStore(ctx, noStore, next, 2), core.ErrStale)
	wantError(t, "a switch that misses a pack", store.SwitchBlobStore(ctx, first, next, 1), core.ErrStale)
	wantBlobStore(t, store, first)
	must(t, store.SwitchBlobStore(ctx, first, next, 2))
	wantBlobStore(t, store, next)
}

func packOfAnotherStore(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	ctx, present := t.Context(), core.NewID[core.StoreID]()
	pack, entries := f.newPack(), newEntries(core.BlobChunk, "blob", 1)
	must(t, store.BeginPack(ctx, pack))
	must(t, store.SwitchBlobStore(ctx, noStore, present, 0))
	for _, other := range []core.StoreID{noStore, core.NewID[core.StoreID]()} {
		wantError(t, "IndexPack", store.IndexPack(ctx, core.PackContents{Pack: pack.ID, Store: other, Entries: entries, At: second(1)}), core.ErrStale)
	}
	f.wantBlobs(core.BlobChunk, blobIDs(entries), nil)
	must(t, store.IndexPack(ctx, core.PackContents{Pack: pack.ID, Store: present, Entries: entries, At: second(1)}))
}

func switchRacesPack(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	present, indexed := noStore, 0
	for range 20 {
		pack, next := f.newPack(), core.NewID[core.StoreID]()
		must(t, stores[0].BeginPack(t.Context(), pack))
		winner := wantOneWinner(t, race(func(i int) error {
			if i%2 == 0 {
				return stores[0].IndexPack(t.Context(), core.PackContents{Pack: pack.ID, Store: present, At: second(1)})
			}
			return stores[1].SwitchBlobStore(t.Context(), present, next, indexed)
		}), core.ErrStale)
		if winner%2 == 0 {
			indexed++
		} else {
			present = next
		}
		wantBlobStore(t, stores[0], present)
	}
}
