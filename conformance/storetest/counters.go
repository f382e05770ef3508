package storetest

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var counterPromises = []promise[core.MetaStore]{
	{"a counter adds up, and keeps its first expiry", counterAdds},
	{"an expired counter starts from zero", counterExpires},
	{"each key has a counter of its own", countersAreApart},
}

const window = time.Minute

func wantCount(t T, store core.MetaStore, key string, delta int64, now time.Time, want core.Count) {
	t.Helper()
	got, err := store.AddCount(t.Context(), key, delta, now, window)
	must(t, err)
	wantEqual(t, "the counter "+key, got, want)
}

func counterAdds(t T, store core.MetaStore) {
	expires := second(0).Add(window)
	wantCount(t, store, "key", 1, second(0), core.Count{Value: 1, Expires: expires})
	wantCount(t, store, "key", 1<<40, second(1), core.Count{Value: 1<<40 + 1, Expires: expires})
	wantCount(t, store, "key", -1<<40, second(2), core.Count{Value: 1, Expires: expires})
	wantCount(t, store, "key", 0, second(3), core.Count{Value: 1, Expires: expires})
}

func counterExpires(t T, store core.MetaStore) {
	expires := second(0).Add(window)
	wantCount(t, store, "key", 5, second(0), core.Count{Value: 5, Expires: expires})
	wantCount(t, store, "key", 1, expires.Add(-time.Microsecond), core.Count{Value: 6, Expires: expires})
	wantCount(t, store, "key", 2, expires, core.Count{Value: 2, Expires: expires.Add(window)})
}

func countersAreApart(t T, store core.MetaStore) {
	for round := range int64(2) {
		for _, key := range []string{"key", "KEY", "key ", "%", oddText} {
			wantCount(t, store, key, 1, second(round), core.Count{Value: round + 1, Expires: second(0).Add(window)})
		}
	}
}
