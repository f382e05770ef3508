package storetest

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var packPromises = []promise[core.MetaStore]{
	{"pages of any size give each pack of all spaces once, by ID", packsInPages},
	{"a pack is retired only from the given state, and for good", retiring},
	{"only a retired pack is forgotten", forgetting},
	{"a space's stored bytes are those of its packs that are not retired", storedBytes},
	{"the generation rises and never falls", generationRises},
}

func (f *fixture) beginPack() core.Pack {
	f.t.Helper()
	pack := f.newPack()
	must(f.t, f.store.BeginPack(f.t.Context(), pack))
	return pack
}

// threePacks returns a pending, an indexed and a retired pack, and their IDs.
func (f *fixture) threePacks() (packs []core.PackRecord, ids []core.PackID) {
	f.t.Helper()
	for _, state := range []core.PackState{core.PackPending, core.PackIndexed, core.PackRetired} {
		pack := f.beginPack()
		packs, ids = append(packs, core.PackRecord{Pack: pack, State: state}), append(ids, pack.ID)
	}
	must(f.t, f.store.IndexPack(f.t.Context(), core.PackContents{Pack: ids[1]}))
	wantRetired(f.t, f.store, ids[2:], core.PackPending, ids[2])
	return packs, ids
}

func (f *fixture) wantStored(want int64) {
	f.t.Helper()
	got, err := f.store.StoredBytes(f.t.Context(), f.space.ID)
	must(f.t, err)
	wantEqual(f.t, "the stored bytes", got, want)
}

func wantPacks(t T, store core.MetaStore, want []core.PackRecord) {
	t.Helper()
	want = slices.SortedFunc(slices.Values(want), func(a, b core.PackRecord) int { return a.ID.Compare(b.ID) })
	wantPages(t, want, func(last core.PackRecord, limit int) []core.PackRecord {
		packs, err := store.ListPacks(t.Context(), last.ID, limit)
		must(t, err)
		return packs
	})
}

func wantRetired(t T, store core.MetaStore, packs []core.PackID, from core.PackState, want ...core.PackID) {
	t.Helper()
	got, err := store.RetirePacks(t.Context(), packs, from)
	must(t, err)
	wantEqual(t, "the packs retired", slices.SortedFunc(slices.Values(got), core.PackID.Compare), slices.SortedFunc(slices.Values(want), core.PackID.Compare))
}

func wantGeneration(t T, store core.MetaStore, want int64) {
	t.Helper()
	got, err := store.Generation(t.Context())
	must(t, err)
	wantEqual(t, "the generation", got, want)
}

func packsInPages(t T, store core.MetaStore) {
	anas, _ := newFixture(t, store, "ana").threePacks()
	bens, _ := newFixture(t, store, "ben").threePacks()
	wantPacks(t, store, slices.Concat(anas, bens))
}

func retiring(t T, store core.MetaStore) {
	packs, ids := newFixture(t, store, "ana").threePacks()
	asked := slices.Concat(ids, ids, []core.PackID{core.NewID[core.PackID]()})
	wantRetired(t, store, asked, core.PackPending, ids[0])
	wantError(t, "indexing a retired pack", store.IndexPack(t.Context(), core.PackContents{Pack: ids[0]}), core.ErrStale)
	wantError(t, "beginning a retired pack", store.BeginPack(t.Context(), packs[0].Pack), core.ErrExists)
	wantRetired(t, store, asked, core.PackIndexed, ids[1])
	wantRetired(t, store, asked, core.PackIndexed)
	packs[0].State, packs[1].State = core.PackRetired, core.PackRetired
	wantPacks(t, store, packs)
	must(t, store.SwitchBlobStore(t.Context(), noStore, core.NewID[core.StoreID](), 0))
}

func forgetting(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	packs, ids := f.threePacks()
	others, _ := f.threePacks()
	for range 2 {
		must(t, store.ForgetPacks(t.Context(), ids))
		wantPacks(t, store, slices.Concat(packs[:2], others))
	}
}

func storedBytes(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	ana.wantStored(0)
	packs, anas := ana.threePacks()
	_, bens := ben.threePacks()
	size := packs[0].Size
	wantError(t, "BeginPack", store.BeginPack(t.Context(), packs[0].Pack), core.ErrExists)
	wantRetired(t, store, anas, core.PackRetired, anas[2])
	must(t, store.ForgetPacks(t.Context(), anas))
	ana.wantStored(2 * size)

	wantRetired(t, store, slices.Concat(anas, bens), core.PackIndexed, anas[1], bens[1])
	wantRetired(t, store, anas, core.PackPending, anas[0])
	ana.wantStored(0)
	ben.wantStored(size)
}

func generationRises(t T, store core.MetaStore) {
	wantGeneration(t, store, 0)
	for _, to := range []int64{1 << 40, 1 << 40, 3} {
		must(t, store.RaiseGeneration(t.Context(), to))
		wantGeneration(t, store, 1<<40)
	}
	must(t, store.SwitchBlobStore(t.Context(), noStore, core.NewID[core.StoreID](), 0))
	wantGeneration(t, store, 1<<40)
}
