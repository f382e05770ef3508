package blobs_test

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/sitetest"
)

var must = sitetest.Must

// process is one server's view of a site.
type process struct {
	*sitetest.Site
	t     *testing.T
	store *blobs.Store
}

func start(t *testing.T, site *sitetest.Site, limit int64) process {
	store := blobs.New(site.Meta, site.Blobs, site.Mark)
	store.Limit(limit)
	return process{site, t, store}
}

func (p process) put(content string) error {
	return p.store.Put(p.t.Context(), p.Space, core.BlobChunk, core.HashBlob([]byte(content)), strings.NewReader(content), int64(len(content)))
}

func (p process) read(content string) error {
	download, err := p.store.Locate(p.t.Context(), p.Space, core.BlobChunk, []core.BlobID{core.HashBlob([]byte(content))})
	must(p.t, err)
	return download.Each(p.t.Context(), func(core.Blob) error { return nil })
}

func (p process) isMissing(content string) bool {
	missing, err := p.store.MissingChunks(p.t.Context(), p.Space, []core.BlobID{core.HashBlob([]byte(content))})
	must(p.t, err)
	return len(missing) > 0
}

func (p process) used() int64 {
	storage, err := p.store.Storage(p.t.Context(), p.Space)
	must(p.t, err)
	return storage.Used
}

// packSize is that of a pack with one chunk of one byte.
const packSize = 79

func TestDamageFoundByAReadIsRepairedEvenAtTheLimit(t *testing.T) {
	for name, harm := range map[string]func([]byte) []byte{"rot": sitetest.Rot, "cut": sitetest.Cut, "lost": sitetest.Lose} {
		p := start(t, sitetest.New(t), packSize)
		must(t, p.put("a"))
		p.Backend.Alter(t, p.PackOf("a"), harm)
		if _, damaged := errors.AsType[*blobs.DamageError](p.read("a")); !damaged || !p.isMissing("a") {
			t.Fatalf("%s: the damage went unnoticed", name)
		}
		p.Upload(core.BlobManifest, manifest.Manifest{{ID: core.HashBlob([]byte("a")), Size: 1}}.Encode())
		must(t, p.put("a"))
		if must(t, p.read("a")); p.isMissing("a") {
			t.Errorf("%s: still missing after its repair", name)
		}
	}
}

func TestFlaggedBlobIsStillTried(t *testing.T) {
	p := start(t, sitetest.New(t), 0)
	must(t, p.put("b"))
	must(t, p.Meta.SetDamaged(t.Context(), p.Space, []core.BlobEntry{p.Chunk("b").BlobEntry}, true))
	if must(t, p.read("b")); !p.isMissing("b") {
		t.Error("a flagged chunk is called present")
	}
}

func TestStoreThatIsAwayIsNotDamaged(t *testing.T) {
	p := start(t, sitetest.New(t), 0)
	must(t, p.put("a"))
	for _, failure := range []error{core.ErrNotFound, core.ErrUnavailable, bytes.ErrTooLarge} {
		p.Backend.Before = func(string, core.Key) error { return failure }
		if err := p.read("a"); err == nil || p.isMissing("a") {
			t.Errorf("%v: got %v, and the chunk is flagged: %t", failure, err, p.isMissing("a"))
		}
	}
}

func TestLimitIsExact(t *testing.T) {
	for _, processes := range []int{1, 4} {
		site := sitetest.New(t)
		var servers []process
		for range processes {
			servers = append(servers, start(t, site, 5*packSize))
		}
		var puts, accepted atomic.Int64
		site.Backend.Before = func(verb string, _ core.Key) error {
			if verb == "put" {
				puts.Add(1)
			}
			return nil
		}
		var uploads sync.WaitGroup
		for i := range 20 {
			uploads.Go(func() {
				err := servers[i%processes].put(string(rune('a' + i)))
				if err == nil {
					accepted.Add(1)
				} else if api.CodeOf(err) != api.CodeQuotaExceeded {
					t.Error(err)
				}
			})
		}
		uploads.Wait()
		// Between processes, an upload that is being refused may take another's room for a moment.
		if n := accepted.Load(); n > 5 || processes == 1 && n < 5 || puts.Load() != n || servers[0].used() != n*packSize {
			t.Errorf("%d processes accepted %d uploads, wrote %d and count %d bytes", processes, n, puts.Load(), servers[0].used())
		}
	}
}

func TestLimitCountsOnlyWhatIsAdded(t *testing.T) {
	p := start(t, sitetest.New(t), packSize+1)
	p.Backend.Before = func(verb string, _ core.Key) error {
		if verb == "put" {
			return core.ErrNoSpace
		}
		return nil
	}
	if err := p.put("a"); !errors.Is(err, core.ErrNoSpace) {
		t.Fatalf("got %v", err)
	}
	p.Backend.Before = nil
	must(t, p.put("a"))
	must(t, p.put("a"))
	refusal, _ := errors.AsType[*api.Error](p.put("b"))
	if refusal == nil || refusal.Storage == nil || *refusal.Storage != (api.Quota{Used: packSize, Limit: packSize + 1}) {
		t.Errorf("got %+v", refusal)
	}
	if storage, err := start(t, p.Site, 0).store.Storage(t.Context(), p.Space); storage != nil || err != nil {
		t.Errorf("with no limit: %v, %v", storage, err)
	}
}

func TestOneReadFlagsAllTheDamageInItsPack(t *testing.T) {
	for want, harm := range map[string]func([]byte) []byte{
		"ac":  func(pack []byte) []byte { clear(pack[:packSize]); return sitetest.Rot(pack) },
		"bc":  func(pack []byte) []byte { return pack[:packSize] },
		"abc": sitetest.Lose,
	} {
		p := start(t, sitetest.New(t), 0)
		var body []byte
		for _, letter := range []byte("abc") {
			body = append(api.FrameHeader{Kind: core.BlobChunk, ID: core.HashBlob([]byte{letter}), Length: 1}.Append(body), letter)
		}
		must(t, p.store.PutBatch(t.Context(), p.Space, bytes.NewReader(body), int64(len(body))))
		p.Backend.Alter(t, p.PackOf("c"), harm)
		sitetest.WantError(t, p.read("c"), "chunk")
		for _, letter := range []string{"a", "b", "c"} {
			if p.isMissing(letter) != strings.Contains(want, letter) {
				t.Errorf("with %s damaged, %s is flagged: %t", want, letter, p.isMissing(letter))
			}
		}
	}
}
