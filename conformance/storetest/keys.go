package storetest

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var keyPromises = []promise[core.MetaStore]{
	{"a user's keys are listed by age and then hash, until removed", keysAreListed},
	{"a user has a key once, and another may have it too", keysAreApart},
}

func newKey(user core.UserID, hash byte, created time.Time) core.SSHKey {
	return core.SSHKey{Hash: core.KeyHash{31: hash}, User: user, Public: []byte{0, 0xff, hash, 0}, Name: oddText, Created: created}
}

func (f *fixture) wantKeys(want ...core.SSHKey) {
	f.t.Helper()
	got, err := f.store.Keys(f.t.Context(), f.user.ID)
	must(f.t, err)
	wantEqual(f.t, "the user's keys", got, want)
}

func keysAreListed(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	f.wantKeys()
	all := []core.SSHKey{
		newKey(f.user.ID, 9, second(1)), newKey(f.user.ID, 2, second(2)), newKey(f.user.ID, 200, second(2)), newKey(f.user.ID, 1, second(3)),
	}
	for _, i := range []int{2, 3, 0, 1} {
		must(t, store.AddKey(t.Context(), all[i]))
	}
	f.wantKeys(all...)
	must(t, store.RemoveKey(t.Context(), f.user.ID, all[0].Hash))
	wantError(t, "removing it again", store.RemoveKey(t.Context(), f.user.ID, all[0].Hash), core.ErrNotFound)
	f.wantKeys(all[1:]...)
	must(t, store.AddKey(t.Context(), all[0]))
	f.wantKeys(all...)
}

func keysAreApart(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	anas, bens := newKey(ana.user.ID, 1, second(1)), newKey(ben.user.ID, 1, second(2))
	must(t, store.AddKey(t.Context(), anas))
	wantError(t, "adding it again", store.AddKey(t.Context(), newKey(ana.user.ID, 1, second(3))), core.ErrExists)
	wantError(t, "removing another user's", store.RemoveKey(t.Context(), ben.user.ID, anas.Hash), core.ErrNotFound)
	must(t, store.AddKey(t.Context(), bens))
	ben.wantKeys(bens)
	must(t, store.RemoveKey(t.Context(), ben.user.ID, bens.Hash))
	ana.wantKeys(anas)
	ben.wantKeys()
}
