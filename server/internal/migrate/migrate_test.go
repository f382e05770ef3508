package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/sitetest"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, saying string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), saying) {
		t.Fatalf("got %v, want %q", err, saying)
	}
}

// site is a pair of local stores, with hooks to make them misbehave.
type site struct {
	*stores.Pair
	t      *testing.T
	cfg    config.Config
	space  core.SpaceID
	puts   atomic.Int32            // of packs
	put    func(data []byte) error // comes before each of those
	record func(*core.Records)     // sees each part that is imported

	skipDamaged bool // when it is the source
}

func newSite(t *testing.T, adjust ...func(*config.Config)) *site {
	cfg, err := config.Parse("", t.TempDir())
	must(t, err)
	for _, change := range adjust {
		change(&cfg)
	}
	s := &site{t: t, cfg: cfg, put: func([]byte) error { return nil }, record: func(*core.Records) {}}
	s.Pair, err = stores.Choose(cfg, hclog.NewNullLogger()).Create(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	s.Meta, s.Blobs = hookedMeta{s.Meta, s}, hookedBlobs{s.Blobs, s}
	return s
}

type hookedBlobs struct {
	stores.Blobs
	site *site
}

func (b hookedBlobs) Put(ctx context.Context, key core.Key, data []byte) error {
	if strings.HasPrefix(string(key), string(blobs.PackPrefix)) {
		b.site.puts.Add(1)
		if err := b.site.put(data); err != nil {
			return err
		}
	}
	return b.Blobs.Put(ctx, key, data)
}

type hookedMeta struct {
	core.MetaStore
	site *site
}

func (m hookedMeta) Import(ctx context.Context, export iter.Seq2[core.Records, error]) error {
	return m.MetaStore.Import(ctx, func(yield func(core.Records, error) bool) {
		for part, err := range export {
			if m.site.record(&part); !yield(part, err) {
				return
			}
		}
	})
}

const packCount = 5

func newServer(t *testing.T) *site {
	s := newSite(t)
	user, err := auth.New(s.Meta, auth.Cost{MemoryKiB: 8, Passes: 1}).AddUser(t.Context(), "ana", "correct horse", true)
	must(t, err)
	must(t, s.Tie(t.Context(), 0))
	s.space = user.Space
	for range packCount {
		s.upload()
	}
	must(t, s.Meta.BeginPack(t.Context(), core.Pack{ID: core.NewID[core.PackID](), Space: s.space, Size: 99, Created: time.Now()}))
	return s
}

func (s *site) upload() { s.t.Helper(); must(s.t, s.tryUpload()) }

func (s *site) tryUpload() error {
	data := []byte(core.NewID[core.NodeID]().String())
	return blobs.New(s.Meta, s.Blobs, s.Mark).Put(s.t.Context(), s.space, core.BlobChunk, core.HashBlob(data), bytes.NewReader(data), int64(len(data)))
}

func (s *site) packs() (packs []core.Object) {
	for object, err := range s.Blobs.List(s.t.Context(), blobs.PackPrefix) {
		must(s.t, err)
		packs = append(packs, object)
	}
	return packs
}

func (s *site) damage(pack core.Object) {
	data := make([]byte, pack.Size)
	must(s.t, s.Blobs.Get(s.t.Context(), pack.Key, 0, data))
	data[len(data)-1] ^= 1
	must(s.t, s.Blobs.Put(s.t.Context(), pack.Key, data))
}

// serve says why `serve` would not start.
func (s *site) serve() error {
	pair, err := s.Open(s.t.Context())
	if err != nil {
		return err
	}
	return pair.Close()
}

func (s *site) migrate(to *site) error {
	to.puts.Store(0)
	m, err := Plan(s.t.Context(), s.Pair, to.Pair, io.Discard)
	if err != nil {
		return err
	}
	m.SkipDamaged = s.skipDamaged
	return m.Run(s.t.Context())
}

func (s *site) wantMigrated(to *site, puts int) {
	s.t.Helper()
	must(s.t, s.migrate(to))
	must(s.t, to.serve())
	if s.SameMeta(to.Choice) {
		wantError(s.t, s.serve(), "is not the blob store that")
	} else {
		must(s.t, s.serve())
	}
	if got := int(to.puts.Load()); got != puts || !slices.Equal(s.packs(), to.packs()) {
		s.t.Errorf("%d packs were put, want %d; the target has %v", got, puts, to.packs())
	}
	if _, err := to.Meta.UserByName(s.t.Context(), "ana"); err != nil {
		s.t.Error(err)
	}
}

// eachTarget runs a test with a target that has a database of its own, and one that shares it.
func eachTarget(t *testing.T, test func(t *testing.T, from, to *site)) {
	for _, shared := range []bool{false, true} {
		t.Run(fmt.Sprint("shared database ", shared), func(t *testing.T) {
			from := newServer(t)
			test(t, from, newSite(t, func(c *config.Config) {
				if shared {
					c.DataDir = from.cfg.DataDir
				}
			}))
		})
	}
}

func TestACutMigrationIsNotServedAndResumes(t *testing.T) {
	eachTarget(t, func(t *testing.T, from, to *site) {
		to.put = func([]byte) error {
			if to.puts.Load() > 2 {
				return core.ErrUnavailable
			}
			return nil
		}
		wantError(t, from.migrate(to), "unavailable")
		if to.serve() == nil {
			t.Error("half a copy can be served")
		}
		to.put = func([]byte) error { return nil }
		from.wantMigrated(to, packCount-len(to.packs()))
		from.wantMigrated(to, 0)
		to.damage(to.packs()[0])
		from.wantMigrated(to, 1)
	})
}

func TestAChangeToTheSourceFailsTheRunAndTheNextFinishes(t *testing.T) {
	eachTarget(t, func(t *testing.T, from, to *site) {
		m, err := Plan(t.Context(), from.Pair, to.Pair, io.Discard)
		must(t, err)
		from.upload()
		if err := m.Run(t.Context()); !errors.Is(err, errSourceChanged) || to.serve() == nil {
			t.Fatalf("got %v, and serving the target gives %v", err, to.serve())
		}
		from.wantMigrated(to, 1)
	})
}

func TestAChangeDuringTheImportIsNotMissed(t *testing.T) {
	from, to := newServer(t), newSite(t)
	to.record = func(*core.Records) { must(t, from.Meta.SetEpoch(t.Context(), from.space, core.NewID[core.Epoch]())) }
	wantError(t, from.migrate(to), "the source changed")
	to.record = func(*core.Records) {}
	from.wantMigrated(to, 0)
}

func TestATargetThatAltersWhatItGetsIsNotServed(t *testing.T) {
	eachTarget(t, func(t *testing.T, from, to *site) {
		to.put = func(data []byte) error { data[len(data)-1] ^= 1; return nil }
		wantError(t, from.migrate(to), "does not give back what it was given")
		if to.serve() == nil {
			t.Error("damaged packs can be served")
		}
	})
	from, to := newServer(t), newSite(t)
	to.record = func(part *core.Records) {
		for i := range part.Blobs {
			part.Blobs[i].Offset++
		}
	}
	wantError(t, from.migrate(to), "does not give back the blobs")
	wantError(t, to.serve(), "is not marked")
}

func TestTokensKeysAndReceiptsAreMovedAndChecked(t *testing.T) {
	from, to, forgetful := newServer(t), newSite(t), newSite(t)
	sitetest.AddScripted(t, from.Meta)
	from.wantMigrated(to, packCount)
	sitetest.WantScripted(t, to.Meta)

	forgetful.record = func(part *core.Records) {
		part.Keys, part.Receipts = nil, nil
		for i := range part.Devices {
			part.Devices[i].Access = core.Access{}
		}
	}
	wantError(t, from.migrate(forgetful), "does not give back the devices, keys, receipts")
}

func TestLiveSpacesAreMovedAndChecked(t *testing.T) {
	source := sitetest.New(t)
	source.AddTeam()
	from, to, forgetful := newSite(t), newSite(t), newSite(t)
	from.Meta, from.Blobs, from.Mark = source.Meta, source.Blobs, source.Mark
	must(t, from.migrate(to))
	sitetest.WantTeam(t, to.Meta)

	forgetful.record = func(part *core.Records) {
		part.Members, part.Replicas, part.FormerDevices, part.Ops, part.Frontiers = nil, nil, nil, nil, nil
	}
	wantError(t, from.migrate(forgetful), "does not give back the former devices, frontiers, members, ops, replicas")
}

func TestEveryDamagedPackOfTheSourceIsNamed(t *testing.T) {
	from, to := newServer(t), newSite(t)
	packs := from.packs()
	from.damage(packs[0])
	must(t, from.Blobs.Delete(t.Context(), packs[1].Key))
	must(t, os.Truncate(filepath.Join(from.cfg.Blobs.Path, string(packs[2].Key)), 10))
	err := from.migrate(to)
	wantError(t, err, "--skip-damaged")
	wantError(t, err, string(packs[2].Key)+" is damaged")
	wantError(t, err, string(packs[0].Key)+" is damaged")
	wantError(t, err, string(packs[1].Key)+" is damaged: it is gone")
	if len(to.packs()) != packCount-3 || to.serve() == nil {
		t.Errorf("the target has %v, and serving it gives %v", to.packs(), to.serve())
	}
	from.skipDamaged = true
	from.wantMigrated(to, 2) // what is left of them
}

func TestASourceThatHasGoneIsNotSkipped(t *testing.T) {
	from, to := newServer(t), newSite(t)
	for _, object := range append(from.packs(), core.Object{Key: from.Mark.Key()}) {
		must(t, from.Blobs.Delete(t.Context(), object.Key))
	}
	from.skipDamaged = true
	wantError(t, from.migrate(to), "lacks its mark")
}

func TestADatabaseHasOneBlobStore(t *testing.T) {
	from := newServer(t)
	to := newSite(t, func(c *config.Config) { c.DataDir = from.cfg.DataDir })
	must(t, os.CopyFS(filepath.Join(to.cfg.Blobs.Path, "owner"), os.DirFS(filepath.Join(from.cfg.Blobs.Path, "owner"))))
	from.wantMigrated(to, packCount)
	wantError(t, from.tryUpload(), "now uses another blob store")
	wantError(t, from.Adopt(t.Context(), false), "is not the blob store that")
	must(t, from.Adopt(t.Context(), true))
	must(t, from.serve())
	wantError(t, to.serve(), "is not the blob store that")
}

func TestBothGenerationsMove(t *testing.T) {
	eachTarget(t, func(t *testing.T, from, to *site) {
		must(t, from.Meta.RaiseGeneration(t.Context(), 8))
		must(t, blobs.WriteGeneration(t.Context(), from.Blobs, 7))
		from.wantMigrated(to, packCount)
		own, err := to.Meta.Generation(t.Context())
		must(t, err)
		if stored, err := blobs.ReadGeneration(t.Context(), to.Blobs); err != nil || own != 8 || stored != 7 {
			t.Errorf("the database is at %d and the blob store at %d: %v", own, stored, err)
		}
	})
}

func TestASharedBlobStoreIsNeverWritten(t *testing.T) {
	for _, spelling := range []string{"", "/."} {
		from := newServer(t)
		to := newSite(t, func(c *config.Config) { c.Blobs.Path = from.cfg.Blobs.Path + spelling })
		wantError(t, to.serve(), "is missing or empty, but")
		from.wantMigrated(to, 0)
	}
}

func TestAnEarlierHomeIsNotServedUntilItHasCaughtUp(t *testing.T) {
	first := newServer(t)
	second := newSite(t, func(c *config.Config) { c.DataDir = first.cfg.DataDir })
	first.wantMigrated(second, packCount)
	second.space = first.space
	second.upload()
	first.put = func([]byte) error { return core.ErrNoSpace }
	wantError(t, second.migrate(first), "no space")
	wantError(t, first.serve(), "is not marked")
	wantError(t, first.Adopt(t.Context(), true), "lacks 1 of the 6 packs")
	first.put = func([]byte) error { return nil }
	second.wantMigrated(first, 1)
}

func TestOthersDataIsRefused(t *testing.T) {
	from, other := newServer(t), newServer(t)
	wantError(t, from.migrate(other), "holds another server's accounts")
	to := newSite(t, func(c *config.Config) { c.Blobs.Path = other.cfg.Blobs.Path })
	wantError(t, from.migrate(to), "holds another server's content")
	spaces, err := other.Meta.Spaces(t.Context())
	must(t, errors.Join(err, other.Unmark(t.Context(), spaces)))
	wantError(t, from.migrate(to), "holds another server's content")

	to = newSite(t)
	from.wantMigrated(to, packCount)
	to.space = from.space
	to.upload()
	wantError(t, from.migrate(to), "already holds a copy of this server, but their blobs, packs differ")
	must(t, to.serve())
}

func TestDigestCountsEveryListOfAnExport(t *testing.T) {
	for field := range reflect.TypeFor[core.Records]().Fields() {
		if field.Type.Kind() != reflect.Slice {
			continue
		}
		var part core.Records
		reflect.ValueOf(&part).Elem().FieldByIndex(field.Index).Set(reflect.MakeSlice(field.Type, 2, 2))
		if d := (digest{}); d.add(part) != nil || d.records() != 2 || part.Len() != 2 {
			t.Errorf("%s is left out", field.Name)
		}
	}
}

func TestDigestIgnoresOnlyOrder(t *testing.T) {
	a, b := core.VersionID{1}, core.VersionID{2}
	in := func(space byte, ids ...core.VersionID) core.Records {
		return core.Records{Space: core.SpaceID{space}, Versions: ids}
	}
	of := func(parts ...core.Records) digest {
		d := digest{}
		for _, part := range parts {
			must(t, d.add(part))
		}
		return d
	}
	if kinds := of(in(1, a, b)).differences(of(in(1, b), in(1, a))); len(kinds) > 0 {
		t.Errorf("the order changes the digest of %v", kinds)
	}
	for _, other := range []core.Records{in(1, a), in(1, b, b), in(2, a, a)} {
		if len(of(in(1, a, a)).differences(of(other))) == 0 {
			t.Errorf("%+v has the same digest", other)
		}
	}
}

func TestDamageThatNoEntryPointsAtIsCopied(t *testing.T) {
	from := newServer(t)
	unused, err := from.Meta.ListBlobs(t.Context(), from.space, core.BlobQuery{Kind: core.BlobChunk, Limit: packCount})
	must(t, err)
	_, err = from.Meta.CondemnBlobs(t.Context(), from.space, unused)
	must(t, err)
	from.damage(from.packs()[0])
	from.wantMigrated(newSite(t), packCount)
}
