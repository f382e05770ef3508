package storetest

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var leasePromises = []promise[core.MetaStore]{
	{"only its holder renews or ends a lease", leaseIsHeld},
	{"a lease that has expired cannot be renewed, and can be taken", leaseExpires},
	{"leases are listed by name until they expire", leasesAreListed},
}

// noLease is when a lease expires that nobody holds.
var noLease time.Time

func setLease(t T, store core.MetaStore, expires, was, now time.Time) error {
	return store.SetLease(t.Context(), core.Lease{Name: "lease", Expires: expires}, was, now)
}

func wantLeases(t T, store core.MetaStore, now time.Time, want ...core.Lease) {
	t.Helper()
	got, err := store.Leases(t.Context(), now)
	must(t, err)
	wantEqual(t, "the leases", got, want)
}

func leaseIsHeld(t T, store core.MetaStore) {
	now := second(0)
	wantError(t, "renewing none", setLease(t, store, second(10), second(5), now), core.ErrStale)
	for _, end := range []time.Time{noLease, now} {
		must(t, setLease(t, store, second(10).Add(345*time.Nanosecond), noLease, now))
		wantError(t, "taking a held one", setLease(t, store, second(30), noLease, now), core.ErrStale)
		must(t, setLease(t, store, second(20), second(10).Add(345*time.Nanosecond), now))
		wantError(t, "ending another's", setLease(t, store, end, second(10), now), core.ErrStale)
		wantLeases(t, store, now, core.Lease{Name: "lease", Expires: second(20)})
		must(t, setLease(t, store, end, second(20), now))
		wantLeases(t, store, now)
	}
}

func leaseExpires(t T, store core.MetaStore) {
	must(t, setLease(t, store, second(10), noLease, second(0)))
	wantError(t, "renewing too late", setLease(t, store, second(20), second(10), second(10)), core.ErrStale)
	must(t, setLease(t, store, second(30), noLease, second(10)))
	wantLeases(t, store, second(10), core.Lease{Name: "lease", Expires: second(30)})
}

func leasesAreListed(t T, store core.MetaStore) {
	leases := []core.Lease{{Name: "B", Expires: second(3)}, {Name: oddText, Expires: second(2)}, {Name: "a", Expires: second(1)}}
	for _, i := range []int{1, 2, 0} {
		must(t, store.SetLease(t.Context(), leases[i], noLease, second(0)))
	}
	wantLeases(t, store, second(0), leases...)
	wantLeases(t, store, second(1), leases[:2]...)
}
