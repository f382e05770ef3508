package storetest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var backendPromises = []promise[core.BlobBackend]{
	{"objects of any size come back whole", objectsComeBack},
	{"any range within an object can be read", rangesAreExact},
	{"a range outside an object fails, but not with ErrNotFound", rangesOutsideFail},
	{"an absent object is ErrNotFound", absentIsNotFound},
	{"a put is safe to repeat, even at the same time", putsRepeat},
	{"a put neither changes nor keeps its data", putLeavesData},
	{"a put in progress is whole or absent", putInProgress},
	{"an object stays whole while it is put again", putAgainInProgress},
	{"a cancelled put is whole or absent", cancelledPut},
	{"concurrent puts under one new prefix all arrive", concurrentPuts},
	{"delete removes one object, and succeeds on an absent key", deleteRemovesOne},
	{"an invalid key is refused", invalidKeys},
	{"a call whose context has ended changes nothing", backendContextEnded},
	{"list yields exactly the keys that start with the prefix", listByPrefix},
	{"a long listing yields each object once", longListing},
	{"a listing can be left early", listStops},
	{"objects can be deleted while they are listed", deleteWhileListing},
}

const someKey core.Key = "packs/ab/0190-cafe"

// noise returns bytes that depend only on their length.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(core.HashBlob(fmt.Append(nil, size))).Read(data) // It cannot fail.
	return data
}

func putAll(t T, backend core.BlobBackend, keys ...core.Key) {
	t.Helper()
	for _, key := range keys {
		must(t, backend.Put(t.Context(), key, []byte(key)))
	}
}

func list(t T, backend core.BlobBackend, prefix core.Key) []core.Object {
	t.Helper()
	var objects []core.Object
	for object, err := range backend.List(t.Context(), prefix) {
		must(t, err)
		objects = append(objects, object)
	}
	slices.SortFunc(objects, func(a, b core.Object) int { return cmp.Compare(a.Key, b.Key) })
	return objects
}

// wantListing expects objects that each hold their own key, as putAll makes them.
func wantListing(t T, backend core.BlobBackend, prefix core.Key, keys ...core.Key) {
	t.Helper()
	var want []core.Object
	for _, key := range slices.Sorted(slices.Values(keys)) {
		want = append(want, core.Object{Key: key, Size: int64(len(key))})
	}
	wantEqual(t, fmt.Sprintf("List(%q)", prefix), list(t, backend, prefix), want)
}

func wantBytes(t T, backend core.BlobBackend, key core.Key, offset int, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	must(t, backend.Get(t.Context(), key, int64(offset), got))
	if !bytes.Equal(got, want) {
		t.Errorf("the %d bytes of %s at offset %d are not those that were put", len(want), key, offset)
	}
}

func wantWholeOrAbsent(t T, backend core.BlobBackend, key core.Key, data []byte) {
	t.Helper()
	for _, object := range list(t, backend, "") {
		if object != (core.Object{Key: key, Size: int64(len(data))}) {
			t.Fatalf("List yields %+v, want only %s with %d bytes", object, key, len(data))
		}
	}
	if err := backend.Get(t.Context(), key, 0, make([]byte, 1)); !errors.Is(err, core.ErrNotFound) {
		wantBytes(t, backend, key, 0, data)
	}
}

func objectsComeBack(t T, backend core.BlobBackend) {
	for _, size := range []int{0, 1, 4096, 1<<20 + 1, 8 << 20, 40<<20 + 123} {
		key, data := core.Key(fmt.Sprintf("sizes/%d-bytes", size)), noise(size)
		must(t, backend.Put(t.Context(), key, data))
		wantBytes(t, backend, key, 0, data)
		wantEqual(t, "the listing", list(t, backend, key), []core.Object{{Key: key, Size: int64(size)}})
	}
}

func rangesAreExact(t T, backend core.BlobBackend) {
	data := noise(5<<20 + 77)
	must(t, backend.Put(t.Context(), someKey, data))
	edges := []int{0, 1, 4095, 4096, 1 << 20, 3<<20 + 9, len(data) - 1, len(data)}
	for i, start := range edges {
		for _, end := range edges[i:] {
			wantBytes(t, backend, someKey, start, data[start:end])
		}
	}
}

func rangesOutsideFail(t T, backend core.BlobBackend) {
	must(t, backend.Put(t.Context(), someKey, noise(10)))
	for _, r := range [][2]int64{{0, 11}, {9, 2}, {10, 1}, {11, 0}, {-1, 1}, {math.MaxInt64, 1}} {
		err := backend.Get(t.Context(), someKey, r[0], make([]byte, r[1]))
		if err == nil || errors.Is(err, core.ErrNotFound) {
			t.Errorf("reading %d bytes at offset %d of 10: the error is %v", r[1], r[0], err)
		}
	}
}

// nearMisses are keys that resemble someKey.
var nearMisses = []core.Key{"other", "packs", "packs/ab", "packs/cd/0190-cafe", "packs/ab/0190", someKey + "/below"}

func absentIsNotFound(t T, backend core.BlobBackend) {
	wantError(t, "Get from an empty store", backend.Get(t.Context(), someKey, 0, make([]byte, 1)), core.ErrNotFound)
	putAll(t, backend, someKey)
	for _, key := range nearMisses {
		wantError(t, "Get "+string(key), backend.Get(t.Context(), key, 0, make([]byte, 1)), core.ErrNotFound)
		wantError(t, "Get no bytes of "+string(key), backend.Get(t.Context(), key, 0, nil), core.ErrNotFound)
	}
}

func putsRepeat(t T, backend core.BlobBackend) {
	putAll(t, backend, someKey, someKey)
	must(t, errors.Join(race(func(int) error { return backend.Put(t.Context(), someKey, []byte(someKey)) })...))
	wantBytes(t, backend, someKey, 0, []byte(someKey))
	wantListing(t, backend, "", someKey)
}

func putLeavesData(t T, backend core.BlobBackend) {
	const size = 1<<20 + 5
	buffer := noise(2 * size)
	must(t, backend.Put(t.Context(), someKey, buffer[:size]))
	if !bytes.Equal(buffer, noise(2*size)) {
		t.Errorf("Put changed its data, or the spare capacity after it")
	}
	clear(buffer)
	wantBytes(t, backend, someKey, 0, noise(2 * size)[:size])
}

func putInProgress(t T, backend core.BlobBackend) {
	data := noise(8 << 20)
	for range 4 {
		during(t,
			func() error { return backend.Put(t.Context(), someKey, data) },
			func() { wantWholeOrAbsent(t, backend, someKey, data) })
		must(t, backend.Delete(t.Context(), someKey))
	}
}

// putAgainInProgress reads the last byte, which a store that writes in place lacks longest.
func putAgainInProgress(t T, backend core.BlobBackend) {
	data := noise(4 << 20)
	must(t, backend.Put(t.Context(), someKey, data))
	again := func() (err error) {
		for i := 0; i < 24 && err == nil; i++ {
			err = backend.Put(t.Context(), someKey, data)
		}
		return err
	}
	during(t, again, func() {
		last := make([]byte, 1)
		if err := backend.Get(t.Context(), someKey, int64(len(data)-1), last); err != nil || last[0] != data[len(data)-1] {
			t.Fatalf("the object's last byte was wrong or missing (error: %v); write it elsewhere, and then put it in place in one step", err)
		}
	})
}

func cancelledPut(t T, backend core.BlobBackend) {
	data := noise(4 << 20)
	for round := range 12 {
		err := cancelledMidway(t, round, func(ctx context.Context) error { return backend.Put(ctx, someKey, data) })
		if err == nil {
			wantBytes(t, backend, someKey, 0, data)
		} else {
			wantError(t, "a cancelled Put", err, context.Canceled)
		}
		wantWholeOrAbsent(t, backend, someKey, data)
		must(t, backend.Delete(t.Context(), someKey))
	}
}

// putMany puts count objects for each racer, each holding its own key, in so many folders.
func putMany(t T, backend core.BlobBackend, count, folders int) []core.Key {
	t.Helper()
	keys := make([]core.Key, racers*count)
	for i := range keys {
		keys[i] = core.Key(fmt.Sprintf("many/%d/%d", i%count%folders, i))
	}
	must(t, errors.Join(race(func(racer int) error {
		for _, key := range keys[racer*count:][:count] {
			if err := backend.Put(t.Context(), key, []byte(key)); err != nil {
				return err
			}
		}
		return nil
	})...))
	return keys
}

func concurrentPuts(t T, backend core.BlobBackend) {
	for _, key := range putMany(t, backend, 4, 3) {
		wantBytes(t, backend, key, 0, []byte(key))
	}
}

func deleteRemovesOne(t T, backend core.BlobBackend) {
	const sibling = someKey + "-2"
	putAll(t, backend, someKey, sibling)
	for _, key := range nearMisses {
		must(t, backend.Delete(t.Context(), key))
	}
	wantListing(t, backend, "", someKey, sibling)
	for range 2 {
		must(t, backend.Delete(t.Context(), someKey))
		wantError(t, "Get after Delete", backend.Get(t.Context(), someKey, 0, nil), core.ErrNotFound)
		wantListing(t, backend, "", sibling)
	}
}

func invalidKeys(t T, backend core.BlobBackend) {
	putAll(t, backend, "a/b")
	for _, key := range []core.Key{"", "a/", "a//b", "a/./b", "a/../a/b", `a\b`, "A/B", "a/b.c", "a b", "é", "a\x00"} {
		if backend.Put(t.Context(), key, nil) == nil {
			t.Errorf("Put accepts the key %q", key)
		}
		if backend.Get(t.Context(), key, 0, nil) == nil {
			t.Errorf("Get accepts the key %q", key)
		}
		if backend.Delete(t.Context(), key) == nil {
			t.Errorf("Delete accepts the key %q", key)
		}
	}
	wantListing(t, backend, "", "a/b")
}

func backendContextEnded(t T, backend core.BlobBackend) {
	putAll(t, backend, someKey)
	ctx := cancelled(t)
	wantError(t, "Put", backend.Put(ctx, "other", nil), context.Canceled)
	wantError(t, "Get", backend.Get(ctx, someKey, 0, make([]byte, 1)), context.Canceled)
	wantError(t, "Delete", backend.Delete(ctx, someKey), context.Canceled)
	yields := 0
	for _, err := range backend.List(ctx, "") {
		wantError(t, "List", err, context.Canceled)
		yields++
	}
	wantEqual(t, "errors that List yields", yields, 1)
	wantListing(t, backend, "", someKey)
}

func listByPrefix(t T, backend core.BlobBackend) {
	wantListing(t, backend, "")
	all := []core.Key{"packs/ab/1", "packs/ab/12", "packs/ac/1", "packs-old/1", "top"}
	putAll(t, backend, all...)
	wantListing(t, backend, "", all...)
	wantListing(t, backend, "pa", all[:4]...)
	wantListing(t, backend, "packs", all[:4]...)
	wantListing(t, backend, "packs/", all[:3]...)
	wantListing(t, backend, "packs/a", all[:3]...)
	wantListing(t, backend, "packs/ab/1", all[:2]...)
	wantListing(t, backend, "top", "top")
	wantListing(t, backend, "top/")
	wantListing(t, backend, "ab")
	wantListing(t, backend, "packs/zz/")
}

// longListing goes past the 1,000 keys at which buckets start a new page, in one folder.
// It then deletes as it lists, which makes pages that are counted from the start skip.
func longListing(t T, backend core.BlobBackend) {
	keys := putMany(t, backend, 130, 1)
	wantListing(t, backend, "", keys...)
	wantListing(t, backend, "many/0/", keys...)
	deleteAsListed(t, backend)
}

func listStops(t T, backend core.BlobBackend) {
	putAll(t, backend, "a/1", "a/2", "b/1")
	yields := 0
	backend.List(t.Context(), "")(func(_ core.Object, err error) bool {
		must(t, err)
		yields++
		return false
	})
	wantEqual(t, "objects yielded", yields, 1)
}

func deleteWhileListing(t T, backend core.BlobBackend) {
	putMany(t, backend, 3, 3)
	deleteAsListed(t, backend)
}

func deleteAsListed(t T, backend core.BlobBackend) {
	for object, err := range backend.List(t.Context(), "") {
		must(t, err)
		must(t, backend.Delete(t.Context(), object.Key))
	}
	wantListing(t, backend, "")
}
