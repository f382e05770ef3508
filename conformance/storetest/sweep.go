package storetest

import (
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var sweepPromises = []promise[core.MetaStore]{
	{"pages of any size give each blob of a space and kind once, by ID", blobsInPages},
	{"only a blob that is untouched since it was listed is condemned", condemning},
	{"a claim spares a blob whatever the clocks say", claimsSpare},
	{"a pack that needs a missing chunk is ErrStale", missingNeed},
	{"damage is set and cleared only for the copy that was read", damage},
	{"a new copy takes the place of a damaged one", damageIsRepaired},
	{"blobs move only from the given packs, untouched and sound", moving},
	{"blobs move only to a pending pack in the present store", movingIsConditional},
}

func recordsOf(entries []core.BlobEntry, touched time.Time) (blobs []core.BlobRecord) {
	for _, entry := range entries {
		blobs = append(blobs, core.BlobRecord{BlobEntry: entry, Touched: touched})
	}
	return inBlobOrder(blobs)
}

func inBlobOrder(blobs []core.BlobRecord) []core.BlobRecord {
	return slices.SortedFunc(slices.Values(blobs), func(a, b core.BlobRecord) int { return a.ID.Compare(b.ID) })
}

func damaged(entries []core.BlobEntry) []core.BlobEntry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Damaged = true
	}
	return entries
}

// shifted returns the same blobs as another pack would hold them.
func shifted(entries []core.BlobEntry) []core.BlobEntry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Offset += 5000
		entries[i].Length++
	}
	return entries
}

func (f *fixture) listBlobs(query core.BlobQuery) []core.BlobRecord {
	f.t.Helper()
	blobs, err := f.store.ListBlobs(f.t.Context(), f.space.ID, query)
	must(f.t, err)
	return blobs
}

func (f *fixture) allBlobs(kind core.BlobKind) []core.BlobRecord {
	f.t.Helper()
	return f.listBlobs(core.BlobQuery{Kind: kind, Limit: core.MaxRecords})
}

func (f *fixture) wantCondemned(blobs []core.BlobRecord, want int) {
	f.t.Helper()
	got, err := f.store.CondemnBlobs(f.t.Context(), f.space.ID, blobs)
	must(f.t, err)
	wantEqual(f.t, "the number condemned", got, want)
}

func (f *fixture) setDamaged(entries []core.BlobEntry, damaged bool) {
	f.t.Helper()
	must(f.t, f.store.SetDamaged(f.t.Context(), f.space.ID, entries, damaged))
}

func blobsInPages(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	f.twin().upload(newEntries(core.BlobChunk, "other", 3))
	for kind, held := range map[core.BlobKind][]core.BlobEntry{
		core.BlobChunk:    f.upload(newEntries(core.BlobChunk, "blob", 12)),
		core.BlobManifest: f.upload(newEntries(core.BlobManifest, "blob", 7)),
	} {
		f.setDamaged(held[:3], true)
		copy(held, damaged(held[:3]))
		for onlyDamaged, want := range map[bool][]core.BlobEntry{false: held, true: held[:3]} {
			wantPages(t, recordsOf(want, second(1)), func(last core.BlobRecord, limit int) []core.BlobRecord {
				return f.listBlobs(core.BlobQuery{Kind: kind, After: last.ID, Limit: limit, OnlyDamaged: onlyDamaged})
			})
		}
	}
}

func condemning(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	twin, entries := f.twin(), newEntries(core.BlobChunk, "blob", 100)
	held, twins, manifests := f.upload(entries), twin.upload(entries), f.upload(newEntries(core.BlobManifest, "blob", 2))
	listed := recordsOf(slices.Concat(held, held[5:6], manifests[:1]), second(1))
	must(t, errorOf(store.TouchBlobs(t.Context(), f.space.ID, core.BlobChunk, blobIDs(held[:2]), second(2))))

	f.wantCondemned(listed, 99)
	f.wantCondemned(listed, 0)
	f.wantBlobs(core.BlobChunk, blobIDs(entries), held[:2])
	f.wantBlobs(core.BlobManifest, blobIDs(entries), manifests[1:])
	twin.wantBlobs(core.BlobChunk, blobIDs(entries), twins)
	f.wantBlobs(core.BlobChunk, blobIDs(entries[2:]), f.upload(entries[2:]))
	f.wantCondemned(recordsOf(held[2:], second(1)), 0) // They are back with the same time, but in another pack.
}

// claim is one way to come to rely on blobs of a kind.
type claim struct {
	name string
	kind core.BlobKind
	// prepare returns the call that claims.
	prepare func(f *fixture, entries []core.BlobEntry, at time.Time) func() error
}

var (
	byCommit = claim{"a commit", core.BlobManifest, func(f *fixture, entries []core.BlobEntry, at time.Time) func() error {
		change := f.change()
		change.Manifests, change.Time = blobIDs(entries), at
		return func() error { return f.apply(change) }
	}}
	byNeed = claim{"a need", core.BlobChunk, func(f *fixture, entries []core.BlobEntry, at time.Time) func() error {
		contents := core.PackContents{Pack: f.beginPack().ID, Needs: blobIDs(entries), At: at}
		return func() error { return f.store.IndexPack(f.t.Context(), contents) }
	}}
	byCopy = claim{"a second copy", core.BlobChunk, func(f *fixture, entries []core.BlobEntry, at time.Time) func() error {
		contents := core.PackContents{Pack: f.beginPack().ID, Entries: entries, At: at}
		return func() error { return f.store.IndexPack(f.t.Context(), contents) }
	}}
)

func claimsSpare(t T, store core.MetaStore) {
	for _, by := range []claim{byCommit, byNeed, byCopy} {
		f := newFixture(t, store, by.name)
		held := f.upload(newEntries(by.kind, "blob", 1))
		for _, at := range []time.Time{second(1), second(0), second(9)} {
			listed := f.allBlobs(by.kind)
			must(t, by.prepare(f, held, at)())
			f.wantCondemned(listed, 0)
			if now := f.allBlobs(by.kind); len(now) != 1 || now[0].Touched.Before(at) || !now[0].Touched.After(listed[0].Touched) {
				t.Fatalf("%s at %v made %+v of %+v", by.name, at, now, listed)
			}
		}
	}
}

func missingNeed(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	held := f.upload(newEntries(core.BlobChunk, "held", 100))
	contents := core.PackContents{Pack: f.beginPack().ID, Entries: newEntries(core.BlobChunk, "new", 1), At: second(2)}
	for _, missing := range []core.BlobID{
		core.HashBlob([]byte("never uploaded")),
		f.upload(newEntries(core.BlobManifest, "only a manifest", 1))[0].ID,
		f.twin().upload(newEntries(core.BlobChunk, "another space's", 1))[0].ID,
	} {
		contents.Needs = append(blobIDs(held[1:]), missing)
		wantError(t, "IndexPack", store.IndexPack(t.Context(), contents), core.ErrStale)
		wantEqual(t, "the chunks after a refusal", f.allBlobs(core.BlobChunk), recordsOf(held, second(1)))
	}
	added := inPack(contents.Pack, contents.Entries)
	contents.Entries, contents.Needs = append(contents.Entries, held[0]), append(blobIDs(held[1:]), held[1].ID)
	must(t, store.IndexPack(t.Context(), contents))
	wantEqual(t, "the chunks", f.allBlobs(core.BlobChunk), recordsOf(slices.Concat(held, added), second(2)))
}

func damage(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	held := f.upload(damaged(newEntries(core.BlobChunk, "blob", 3))) // An upload cannot set the flag.
	ids, elsewhere := blobIDs(held), inPack(core.NewID[core.PackID](), held)
	for i := range held {
		held[i].Damaged = false
	}
	f.twin().setDamaged(held, true)
	f.setDamaged(slices.Concat(held[:2], elsewhere[2:], newEntries(core.BlobChunk, "absent", 1)), true)
	f.wantBlobs(core.BlobChunk, ids, slices.Concat(damaged(held[:2]), held[2:]))
	f.setDamaged([]core.BlobEntry{elsewhere[0], held[1]}, false)
	f.wantBlobs(core.BlobChunk, ids, slices.Concat(damaged(held[:1]), held[1:]))
}

func damageIsRepaired(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	first := f.upload(newEntries(core.BlobChunk, "blob", 2))
	f.setDamaged(first[:1], true)
	listed := f.allBlobs(core.BlobChunk)
	later := f.upload(shifted(first))
	f.wantCondemned(listed, 0)
	f.setDamaged(first[:1], true) // A late report is of the old copy.
	f.wantBlobs(core.BlobChunk, blobIDs(first), []core.BlobEntry{later[0], first[1]})
}

func moving(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	entries := newEntries(core.BlobChunk, "blob", 5)
	one, two, stays := f.upload(entries[:2]), f.upload(entries[2:3]), f.upload(entries[3:4])
	f.setDamaged(one[:1], true)
	to := core.PackContents{Pack: f.beginPack().ID, Entries: shifted(entries), Needs: blobIDs(entries[4:]), At: second(9)}
	must(t, store.MoveBlobs(t.Context(), []core.PackID{two[0].Pack, one[0].Pack}, to))
	wantEqual(t, "the chunks", f.allBlobs(core.BlobChunk), recordsOf(slices.Concat(inPack(to.Pack, to.Entries[:3]), stays), second(1)))
	wantRetired(t, store, []core.PackID{to.Pack}, core.PackIndexed, to.Pack)
}

func movingIsConditional(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	held, retired := f.upload(newEntries(core.BlobChunk, "blob", 1)), f.beginPack().ID
	wantRetired(t, store, []core.PackID{retired}, core.PackPending, retired)
	for name, to := range map[string]core.PackContents{
		"a pack that was not begun": {Pack: core.NewID[core.PackID]()},
		"an indexed pack":           {Pack: held[0].Pack},
		"a retired pack":            {Pack: retired},
		"a pack in another store":   {Pack: f.beginPack().ID, Store: core.NewID[core.StoreID]()},
	} {
		to.Entries = shifted(held)
		wantError(t, name, store.MoveBlobs(t.Context(), []core.PackID{held[0].Pack}, to), core.ErrStale)
	}
	f.wantBlobs(core.BlobChunk, blobIDs(held), held)
}
