package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

const someKey core.Key = "packs/ab/1"

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func mustOpen(tb testing.TB, dir string) *Store {
	tb.Helper()
	store, err := Open(dir)
	must(tb, err)
	return store
}

func listKeys(t *testing.T, store *Store) (keys []core.Key, err error) {
	for object, err := range store.List(t.Context(), "") {
		if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
	return keys, nil
}

func wantKeys(t *testing.T, store *Store, want ...core.Key) {
	t.Helper()
	if got, err := listKeys(t, store); err != nil || !slices.Equal(got, want) {
		t.Errorf("the listing is %q, %v; want %q", got, err, want)
	}
}

func tempFiles(t *testing.T, store *Store) []string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(store.root), tempPrefix+"*")
	must(t, err)
	return names
}

func TestConformance(t *testing.T) {
	storetest.BlobBackend(t, func(t *testing.T) core.BlobBackend { return mustOpen(t, t.TempDir()) })
}

func TestObjectsOutliveTheStore(t *testing.T) {
	dir := t.TempDir()
	must(t, mustOpen(t, dir).Put(t.Context(), someKey, []byte("data")))
	wantKeys(t, mustOpen(t, dir), someKey)
}

func TestOnlyTheOwnerCanRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	top := filepath.Join(t.TempDir(), "data")
	must(t, mustOpen(t, filepath.Join(top, "chunks")).Put(t.Context(), someKey, nil))
	must(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestAVanishedRootIsNeverNotFound(t *testing.T) {
	for name, leave := range map[string]func(dir string) error{
		"nothing":              func(string) error { return nil },
		"an empty mount point": func(dir string) error { return os.Mkdir(dir, 0o700) },
		"a file":               func(dir string) error { return os.WriteFile(dir, nil, 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, dir := t.Context(), filepath.Join(t.TempDir(), "chunks")
			store := mustOpen(t, dir)
			must(t, store.Put(ctx, someKey, nil))
			must(t, os.Rename(dir, dir+"-away"))
			must(t, leave(dir))

			_, listErr := listKeys(t, store)
			for _, err := range []error{store.Get(ctx, someKey, 0, nil), store.Put(ctx, "new", nil), store.Delete(ctx, someKey), listErr} {
				if err == nil || errors.Is(err, core.ErrNotFound) || !strings.Contains(err.Error(), "mounted") {
					t.Errorf("the error is %v, want one about the folder", err)
				}
			}

			must(t, os.RemoveAll(dir))
			must(t, os.Rename(dir+"-away", dir))
			wantKeys(t, store, someKey)
		})
	}
}

func TestOnlyAbandonedTempFilesAreSwept(t *testing.T) {
	store := mustOpen(t, t.TempDir())
	leave := func(name string, age time.Duration) {
		path := filepath.Join(store.root, name)
		must(t, os.WriteFile(path, nil, 0o600))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	leave("old-object", 2*abandonedAfter)
	leave(tempPrefix+"live", time.Minute)
	for _, sweep := range []func(){
		func() { mustOpen(t, store.root) },
		func() {
			store.lastSweep.Store(time.Now().Add(-2 * abandonedAfter).Unix())
			must(t, store.Put(t.Context(), someKey, nil))
		},
	} {
		leave(tempPrefix+"dead", 2*abandonedAfter)
		sweep()
		if left := tempFiles(t, store); !slices.Equal(left, []string{tempPrefix + "live"}) {
			t.Errorf("the sweep left %q", left)
		}
	}
	wantKeys(t, store, "old-object", someKey)
}

func TestAFailedPutLeavesNoTempFile(t *testing.T) {
	store := mustOpen(t, t.TempDir())
	must(t, store.Put(t.Context(), someKey, nil))
	if store.Put(t.Context(), "packs", nil) == nil {
		t.Error("an object replaced a folder")
	}
	if left := tempFiles(t, store); len(left) > 0 {
		t.Errorf("%q is left", left)
	}
}

func TestStrangersAreNotListed(t *testing.T) {
	store := mustOpen(t, t.TempDir())
	must(t, store.Put(t.Context(), someKey, nil))
	must(t, os.Mkdir(filepath.Join(store.root, "lost+found"), 0o700))
	for _, name := range []string{"lost+found/1", "packs/.DS_Store", "packs/ab/1 (copy)"} {
		must(t, os.WriteFile(filepath.Join(store.root, name), nil, 0o600))
	}
	wantKeys(t, store, someKey)
}

func TestATidiedFolderIsMadeAgain(t *testing.T) {
	store := mustOpen(t, t.TempDir())
	must(t, store.Put(t.Context(), someKey, nil))
	must(t, os.RemoveAll(filepath.Join(store.root, "packs")))
	must(t, store.Put(t.Context(), someKey, nil))
	wantKeys(t, store, someKey)
}

func TestOpenChecksTheMarker(t *testing.T) {
	store := mustOpen(t, t.TempDir())
	must(t, os.WriteFile(store.markerPath(), []byte("Craft Cloud blob store, layout 2\n"), 0o600))
	if _, err := Open(store.root); !errors.Is(err, core.ErrNewerFormat) {
		t.Errorf("a newer layout: the error is %v", err)
	}
	must(t, os.WriteFile(store.markerPath(), nil, 0o600))
	if _, err := Open(store.root); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("an empty marker: the error is %v", err)
	}
}
