package sftp

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/disk"
	"github.com/craft-cloud/craft-cloud/backends/internal/object"
	"github.com/craft-cloud/craft-cloud/backends/sftp/sftptest"
	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

const someKey core.Key = "packs/ab/1"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, options map[string]string) *Backend {
	t.Helper()
	backend, err := Open(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, backend.Close()) })
	return backend
}

// with returns a copy of options with the given names and values.
func with(options map[string]string, pairs ...string) map[string]string {
	options = maps.Clone(options)
	for i := 0; i < len(pairs); i += 2 {
		options[pairs[i]] = pairs[i+1]
	}
	return options
}

func wantRefusal(t *testing.T, options map[string]string, words ...string) error {
	t.Helper()
	backend, err := Open(t.Context(), options)
	if err == nil {
		must(t, backend.Close())
		t.Fatalf("it opens; want an error with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q: %v", word, err)
		}
	}
	return err
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("the error is %v, want %v", got, want)
	}
}

func wantObject(t *testing.T, backend core.BlobBackend, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	must(t, backend.Get(t.Context(), someKey, 0, got))
	if !bytes.Equal(got, want) {
		t.Fatalf("%s does not hold what was put", someKey)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func listError(t *testing.T, backend core.BlobBackend) (last error) {
	for _, last = range backend.List(t.Context(), "") {
	}
	return last
}

func tempFiles(t *testing.T, root string) []string {
	names, err := filepath.Glob(filepath.Join(root, ".incoming-*"))
	must(t, err)
	return names
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func TestConformance(t *testing.T) {
	storetest.BlobBackend(t, func(t *testing.T) core.BlobBackend { return mustOpen(t, sftptest.Options(t)) })
}

func TestMissingFolderIsNotMissingBlobs(t *testing.T) {
	options := sftptest.Options(t)
	root, backend := options["path"], mustOpen(t, options)
	must(t, backend.Put(t.Context(), someKey, []byte("kept")))
	wantUnavailable := func() {
		t.Helper()
		wantError(t, backend.Get(t.Context(), someKey, 0, make([]byte, 1)), core.ErrUnavailable)
		wantError(t, backend.Put(t.Context(), someKey, nil), core.ErrUnavailable)
		wantError(t, backend.Delete(t.Context(), someKey), core.ErrUnavailable)
		wantError(t, listError(t, backend), core.ErrUnavailable)
	}
	must(t, os.Rename(root, root+"-away"))
	wantUnavailable()
	_ = wantRefusal(t, options, "no such folder", "mounted")

	must(t, os.Mkdir(root, 0o700)) // an empty mount point
	wantUnavailable()
	must(t, os.Remove(root))
	must(t, os.Rename(root+"-away", root))
	wantObject(t, backend, []byte("kept"))
}

func TestNewerLayoutIsRefused(t *testing.T) {
	options := sftptest.Options(t)
	must(t, os.WriteFile(filepath.Join(options["path"], object.MarkerName), []byte("Craft Cloud blob store, layout 2\n"), 0o600))
	wantError(t, wantRefusal(t, options), core.ErrNewerFormat)
}

func TestDiskStoreSharesTheLayout(t *testing.T) {
	options := sftptest.Options(t)
	local, err := disk.Open(options["path"])
	must(t, err)
	marker, err := os.ReadFile(filepath.Join(options["path"], object.MarkerName))
	must(t, err)
	must(t, object.CheckMarker(marker))
	must(t, mustOpen(t, options).Put(t.Context(), someKey, []byte("kept")))
	wantObject(t, local, []byte("kept"))
}

func TestFolderTidiedAwayIsMadeAgain(t *testing.T) {
	options := sftptest.Options(t)
	backend := mustOpen(t, options)
	must(t, backend.Put(t.Context(), someKey, nil))
	must(t, os.RemoveAll(filepath.Join(options["path"], "packs")))
	must(t, backend.Put(t.Context(), someKey, []byte("again")))
	wantObject(t, backend, []byte("again"))
}

func TestSweepTakesOnlyAbandonedFiles(t *testing.T) {
	options := sftptest.Options(t)
	leave := func(age time.Duration) string {
		name := filepath.Join(options["path"], fmt.Sprintf(tempFormat, time.Now().Add(-age).Unix(), "X"))
		must(t, os.WriteFile(name, nil, 0o600))
		return name
	}
	young := leave(time.Minute)
	wantOnlyYoung := func() {
		t.Helper()
		if left := tempFiles(t, options["path"]); len(left) != 1 || left[0] != young {
			t.Fatalf("left %q, want only %s", left, young)
		}
	}
	leave(2 * abandonedAfter)
	backend := mustOpen(t, options)
	wantOnlyYoung()

	leave(2 * abandonedAfter)
	backend.lastSweep.Store(time.Now().Add(-2 * abandonedAfter).Unix())
	must(t, backend.Put(t.Context(), someKey, nil))
	wantOnlyYoung()
}

func TestServerWithoutExtensions(t *testing.T) {
	_ = wantRefusal(t, sftptest.Start(t, "-P posix-rename").Options, "lacks posix-rename")

	options := sftptest.Start(t, "-P fsync").Options
	_ = wantRefusal(t, options, "lacks fsync", `flush = "none"`)
	_ = wantRefusal(t, with(options, "flush", "files"), "lacks fsync")
	backend := mustOpen(t, with(options, "flush", "none"))
	must(t, backend.Put(t.Context(), someKey, []byte("kept")))
	wantObject(t, backend, []byte("kept"))
}

func TestBadOptions(t *testing.T) {
	// Each is refused before a connection is made.
	good := map[string]string{"host": "127.0.0.1", "port": "0", "user": "ana", "path": "blobs", "password": "hunter2"}
	_ = wantRefusal(t, good, "port must be")
	for _, c := range [][3]string{
		{"hostname", "nas", `no option "hostname"`},
		{"host", "", "host is missing"},
		{"host", "ana:hunter2@nas", "only a name or an address"},
		{"path", " ", "path is missing"},
		{"port", "65536", "port must be"},
		{"connections", "0", "connections must be"},
		{"timeout", "60", "timeout must be"},
		{"flush", "true", "flush must be"},
		{"host_key", "MD5:aa:bb", "host_key must be"},
		{"known_hosts", "known_hosts", "absolute path"},
		{"known_hosts", filepath.Join(t.TempDir(), "absent"), "absent"},
		{"password", "", "nothing to sign in with"},
		{"private_key", "/keys/hunter2", "private_key_file"},
	} {
		_, err := parseOptions(with(good, "port", "22", c[0], c[1]))
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s = %q: the error is %v, want %q and no secret", c[0], c[1], err, c[2])
		}
	}
}
