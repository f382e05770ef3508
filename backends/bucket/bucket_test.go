package bucket_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/craft-cloud/craft-cloud/backends/bucket"
	"github.com/craft-cloud/craft-cloud/backends/bucket/buckettest"
	"github.com/craft-cloud/craft-cloud/backends/internal/object/objectbench"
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

func mustOpen(t testing.TB, config bucket.Config) *bucket.Backend {
	t.Helper()
	backend, err := bucket.OpenHasty(t.Context(), config, time.Minute)
	must(t, err)
	t.Cleanup(func() { must(t, backend.Close()) })
	return backend
}

func openError(t *testing.T, config bucket.Config) error {
	backend, err := bucket.OpenHasty(t.Context(), config, time.Minute)
	if err == nil {
		must(t, backend.Close())
	}
	return err
}

// wantError expects the words, and of the errors that callers act on only kind, which may be nil.
func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("the error is %v, want %q", err, words)
	}
	for _, known := range []error{core.ErrNotFound, core.ErrUnavailable, core.ErrNoSpace} {
		if errors.Is(err, known) != errors.Is(kind, known) {
			t.Errorf("the error is %v, want the kind %v", err, kind)
		}
	}
}

func listError(t *testing.T, backend core.BlobBackend) (last error) {
	for _, last = range backend.List(t.Context(), "") {
	}
	return last
}

// everyCall returns the errors of one call of each sort.
func everyCall(t *testing.T, backend core.BlobBackend) []error {
	return []error{
		listError(t, backend),
		backend.Get(t.Context(), someKey, 0, make([]byte, 1)),
		backend.Get(t.Context(), someKey, 0, nil),
		backend.Delete(t.Context(), someKey),
		backend.Put(t.Context(), someKey, []byte("data")),
	}
}

func wantObject(t *testing.T, backend core.BlobBackend, key core.Key, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	must(t, backend.Get(t.Context(), key, 0, got))
	if !bytes.Equal(got, want) {
		t.Fatalf("%s does not hold what was put", key)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

// isolate hides the machine's own AWS settings and its metadata service.
func isolate(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
}

func TestConformance(t *testing.T) {
	storetest.BlobBackend(t, func(t *testing.T) core.BlobBackend {
		config := buckettest.Config(t)
		config.URL += "&prefix=Studio_1/blobs"
		return mustOpen(t, config)
	})
}

func TestPrefixesKeepStoresApart(t *testing.T) {
	b := buckettest.New(t)
	at := func(path, settings string) *bucket.Backend {
		config := b.Config
		config.URL = "s3://" + b.Name + path + "?endpoint=" + b.Endpoint + settings
		return mustOpen(t, config)
	}
	must(t, at("/one", "").Put(t.Context(), someKey, []byte("kept")))
	wantObject(t, at("", "&prefix=one/&use_path_style=true&request_checksum_calculation=when_required"), someKey, []byte("kept"))
	wantObject(t, at("/", ""), "one/"+someKey, []byte("kept"))

	_, err := b.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &b.Name, Key: new("on/README.txt")})
	must(t, err)
	for object, err := range at("/on", "").List(t.Context(), "") {
		t.Errorf("a store with no objects lists %v, %v", object, err)
	}
}

func TestMissingBucketIsNotMissingBlobs(t *testing.T) {
	b := buckettest.New(t)
	backend := mustOpen(t, b.Config)
	must(t, b.Remove(t.Context()))
	for _, err := range append(everyCall(t, backend), openError(t, b.Config)) {
		wantError(t, err, core.ErrUnavailable, "the bucket does not exist")
	}
}

func TestWrongCredentialsAreNamed(t *testing.T) {
	good := buckettest.Config(t)
	for words, change := range map[string]func(*bucket.Config){
		"check access_key_id":     func(c *bucket.Config) { c.AccessKeyID = "nobody" },
		"check secret_access_key": func(c *bucket.Config) { c.SecretAccessKey += "x" },
		"check session_token":     func(c *bucket.Config) { c.SessionToken = "stale" },
	} {
		config := good
		change(&config)
		wantError(t, openError(t, config), nil, words)
	}
}

func TestCredentialSources(t *testing.T) {
	keys := buckettest.Config(t)
	plain, ambient := bucket.Config{URL: keys.URL}, bucket.Config{URL: keys.URL, AmbientCredentials: true}
	isolate(t)
	wantError(t, openError(t, ambient), core.ErrUnavailable, "the machine gave none")

	profile := "[default]\naws_access_key_id=" + keys.AccessKeyID + "\naws_secret_access_key=" + keys.SecretAccessKey
	must(t, os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte(profile), 0o600))
	mustOpen(t, ambient)
	wantError(t, openError(t, plain), nil, "ambient_credentials = true")

	t.Setenv("AWS_ACCESS_KEY_ID", keys.AccessKeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", keys.SecretAccessKey+"\r\n")
	mustOpen(t, plain)

	t.Setenv("AWS_SESSION_TOKEN", "of another account")
	mustOpen(t, keys)
}

func TestPacksAreNotCopied(t *testing.T) {
	backend, pack := mustOpen(t, buckettest.Config(t)), noise(32<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(t, backend.Put(t.Context(), someKey, pack))
	must(t, backend.Get(t.Context(), someKey, 0, pack))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
		t.Errorf("a put and a get of %d bytes allocated %d", len(pack), allocated)
	}
}

func BenchmarkLoopback(b *testing.B) { objectbench.Run(b, mustOpen(b, buckettest.Config(b))) }
