package collect

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/retention"
	"github.com/craft-cloud/craft-cloud/server/internal/sitetest"
)

func (s *site) wantMissing(of, want file) {
	s.t.Helper()
	if got := s.missing(of); got != want {
		s.t.Errorf("of the chunks %q, %q are missing, want %q", of, got, want)
	}
}

func (s *site) wantUnchangedBy(work func()) {
	s.t.Helper()
	before := s.state()
	work()
	if diff := cmp.Diff(before, s.state()); diff != "" {
		s.t.Errorf("the stores changed:\n%s", diff)
	}
}

func TestDryRunPredictsTheRun(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.litter()
		s.save("sketch", "jklm")
		s.save("sketch", "j")
		var predicted Report
		s.wantUnchangedBy(func() { predicted = s.gc(Options{DryRun: true}) })
		before, report := s.storedBytes(), s.gc(Options{})
		want := Report{Counts: retention.Counts{Commits: 4, States: 3}, Manifests: 3, Chunks: 10, PacksDeleted: 3, PacksWritten: 1}
		want.BytesWritten = blobs.EmptyPackSize + 2*1038
		want.BytesDeleted = before - s.storedBytes() + want.BytesWritten
		if report != want || predicted != want {
			t.Errorf("predicted %+v\ndid       %+v\nwant      %+v", predicted, report, want)
		}
		s.checkIntact()
		s.wantMissing("abcdefghijklm", "abcefghklm")
		if keys, _ := s.objects("generation/"); len(keys) != 1 {
			t.Errorf("the generations are %v", keys)
		}
	})
}

func TestAgeCountsFromReplacement(t *testing.T) {
	simulate(t, func(_ *testing.T, s *site) {
		options := Options{Retention: retention.Policy{All: period, Hourly: 7 * period, Daily: 30 * period}}
		s.save("poster", "a")
		time.Sleep(60 * period)
		s.save("poster", "b")
		time.Sleep(29 * period)
		s.gc(options)
		s.wantMissing("ab", "")
		time.Sleep(2 * period)
		s.gc(options)
		s.wantMissing("ab", "a")
	})
}

func TestRemovedUserIsFreedAndOthersAreNot(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.save("poster", "ab")
		before := s.storedBytes()
		s.withUser("bo").save("poster", "ab")
		bo, err := s.meta.UserByName(s.ctx, "bo")
		must(t, err)
		must(t, s.meta.RemoveUser(s.ctx, bo.ID))
		if s.gc(Options{}); s.storedBytes() != before {
			t.Errorf("%d bytes are stored, want %d", s.storedBytes(), before)
		}
		s.checkIntact()
	})
}

func TestUploadResumedWithinTheGrace(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		must(t, s.upload(file("abx").chunks()...))
		for range 2 {
			time.Sleep(23 * time.Hour)
			s.gc(Options{Grace: period})
			s.wantMissing("abcd", "cd")
		}
		s.wantMissing("x", "x")
	})
}

func TestLatePutOfAnAbandonedPack(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.backend.Before = func(verb string, _ core.Key) error {
			if verb != "put" {
				return nil
			}
			s.backend.Before = nil
			time.Sleep(leastPendingLife / 2)
			s.wantUnchangedBy(func() { s.gc(Options{}) })
			for range 2 {
				time.Sleep(period)
				s.gc(Options{})
			}
			return nil
		}
		if err := s.upload(chunkOf('a')); !errors.Is(err, core.ErrUnavailable) {
			t.Fatalf("got %v", err)
		}
		if report := s.gc(Options{}); report.PacksDeleted != 1 || s.storedBytes() != 0 {
			t.Errorf("got %+v", report)
		}
		time.Sleep(latePuts)
		s.gc(Options{})
		if left, err := s.meta.ListPacks(s.ctx, core.PackID{}, 1); err != nil || len(left) > 0 {
			t.Errorf("still on record: %v, %v", left, err)
		}
	})
}

func TestBackupDefersDeletion(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.litter()
		must(t, s.meta.SetLease(s.ctx, core.Lease{Name: BackupLeases + "x", Expires: time.Now().Add(time.Minute)}, time.Time{}, time.Now()))
		during := s.gc(Options{})
		time.Sleep(time.Minute)
		if later := s.gc(Options{}); during.BytesDeleted != 0 || during.BytesHeld == 0 || later.BytesDeleted != during.BytesHeld {
			t.Errorf("during the backup %+v, and later %+v", during, later)
		}
	})
}

func TestUnreadableManifestStopsOnlyItsSpace(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		bo, lost := s.withUser("bo"), file("di").manifest()
		s.litter()
		bo.litter()
		s.backend.Alter(t, s.packOf(lost), sitetest.Rot)
		gc := func(dryRun bool) {
			_, err := Run(s.ctx, s.meta, s.backend, Options{DryRun: dryRun})
			for _, saying := range []string{"ana's space", lost.ID.String(), "`verify`"} {
				wantError(t, err, saying)
			}
		}
		s.wantUnchangedBy(func() { gc(true) })
		gc(false)
		s.wantMissing("adi", "")
		bo.wantMissing("adi", "a")

		must(t, s.upload(lost))
		time.Sleep(time.Second)
		s.gc(Options{})
		s.wantMissing("adi", "a")
		s.checkIntact()
	})
}

func TestDamagedPackIsNotRewritten(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.litter()
		key := s.packOf(chunkOf('d'))
		s.backend.Alter(t, key, func(data []byte) []byte { data[100]++; return data })
		for range 2 {
			if report := s.gc(Options{}); report.PacksDamaged != 1 || report.PacksWritten != 0 || s.packOf(chunkOf('d')) != key {
				t.Errorf("got %+v", report)
			}
		}
		s.wantMissing("di", "d")
		must(t, s.upload(chunkOf('d')))
		s.checkAllGetsFreed()
	})
}

func TestChooseSparse(t *testing.T) {
	for name, c := range map[string]struct{ garbage, want []int64 }{
		"a little is left":          {[]int64{0, 40, 80}, nil},
		"the worst go first":        {[]int64{100, 400, 0, 300}, []int64{400, 300}},
		"mostly garbage never does": {append(make([]int64, 100), 1001, 999), []int64{1001}},
	} {
		var packs []*pack
		for _, garbage := range c.garbage {
			packs = append(packs, &pack{PackRecord: core.PackRecord{Pack: core.Pack{Size: blobs.EmptyPackSize + 1000 + garbage}}, live: 1000})
		}
		var got []int64
		for _, p := range chooseSparse(packs) {
			got = append(got, p.garbage())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestFullDisk(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.litter()
		full := s.storedBytes()
		s.backend.Before = func(verb string, _ core.Key) error {
			if verb == "put" && s.storedBytes() >= full {
				return core.ErrNoSpace
			}
			return nil
		}
		if err := s.upload(chunkOf('x')); !errors.Is(err, core.ErrNoSpace) {
			t.Fatalf("got %v", err)
		}
		copied := s.copied()
		if report := s.gc(Options{}); report.PacksDeleted != 2 {
			t.Errorf("got %+v", report)
		}
		if behind, err := IsBehind(s.ctx, copied.meta, s.backend); !behind {
			t.Errorf("the generation was not written: %v", err)
		}
		s.save("more", "x")
		s.checkIntact()
	})
}

func TestRoomForOnlyOnePackIsEnough(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		for _, content := range []file{"abc", "def", "ghi"} {
			s.save(string(content), content)
			s.save(string(content), content[:1])
		}
		disk := smallDisk{s.backend, s, s.storedBytes() + 1100}
		if report, err := Run(s.ctx, s.meta, disk, Options{}); err != nil || report.PacksDeleted != 3 {
			t.Errorf("got %+v, %v", report, err)
		}
		s.checkIntact()
	})
}

type smallDisk struct {
	core.BlobBackend
	site *site
	size int64
}

func (d smallDisk) Put(ctx context.Context, key core.Key, data []byte) error {
	if d.site.storedBytes()+int64(len(data)) > d.size {
		return core.ErrNoSpace
	}
	return d.BlobBackend.Put(ctx, key, data)
}

func (s *site) wantRefusal(saying string) {
	s.t.Helper()
	s.wantUnchangedBy(func() {
		_, err := Run(s.ctx, s.meta, s.backend, Options{})
		if wantError(s.t, err, saying); !errors.Is(err, ErrStaleDatabase) || !strings.Contains(err.Error(), "`gc --adopt`") {
			s.t.Errorf("got %v", err)
		}
	})
}

func TestStaleCopyMayNotCollectUntilItIsAdopted(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.save("poster", "ab")
		old := s.copied()
		s.save("poster", "cd")
		old.wantRefusal("1 pack that it has no record of")
		s.gc(Options{})
		old.wantRefusal("used with another database")

		_, err := Reconcile(s.ctx, old.meta, s.backend, blobs.Mark{})
		must(t, err)
		old.wantMissing("ab", "ab")
		old.save("poster", "ab")
		var predicted Report
		old.wantUnchangedBy(func() { predicted = old.gc(Options{Adopt: true, DryRun: true}) })
		if report := old.gc(Options{Adopt: true}); report != predicted || report.PacksDeleted != 1 {
			t.Errorf("predicted %+v, did %+v", predicted, report)
		}
		old.checkAllGetsFreed()
		s.wantRefusal("used with another database")
	})
}

func TestForeignDatabaseMayNotCollect(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.litter()
		foreign := site{t: t, ctx: s.ctx, meta: openMeta(t), backend: s.backend}
		foreign.wantRefusal("no record of")
		s.wantUnchangedBy(func() {
			_, err := Run(s.ctx, s.meta, s.backend, Options{Adopt: true, Mark: blobs.Mark{Owner: s.space, Store: core.NewID[core.StoreID]()}})
			wantError(t, err, "emptied or replaced")
		})
	})
}

func TestDailyRunsOnceAmongAllAndMakesGoodAFailure(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		began := time.Now()
		// As a server with a wrong clock would leave it.
		must(t, s.meta.SetLease(s.ctx, core.Lease{Name: dailyLease, Expires: began.Add(400 * period)}, time.Time{}, began))
		ctx, stop := context.WithTimeout(s.ctx, 2*period)
		defer stop()
		runs, failures := make(chan time.Duration, 100), make(chan error, 100)
		run := func(context.Context) error {
			if runs <- time.Since(began); len(runs) == 1 {
				return errKilled
			}
			time.Sleep(3 * time.Hour)
			return nil
		}
		var servers sync.WaitGroup
		for range 3 {
			servers.Go(func() { Daily(ctx, s.meta, run, func(err error) { failures <- err }) })
		}
		servers.Wait()
		if len(runs) != 3 || len(failures) != 1 {
			t.Fatalf("%d runs and %d failures", len(runs), len(failures))
		}
		first, retry, next := <-runs, <-runs, <-runs
		if first != firstLook || retry-first > time.Hour || next-retry < period || next-retry > period+lookEvery {
			t.Errorf("runs began after %v, %v and %v", first, retry, next)
		}
	})
}

func TestGentleRunRestsAsLongAsItWorks(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.litter()
		began, worked := time.Now(), time.Duration(0)
		_, err := s.gcWith(func(string) error {
			time.Sleep(stint)
			worked += stint
			return nil
		}, Options{Gentle: true})
		if rested := time.Since(began) - worked; err != nil || rested < worked/2 || rested > worked {
			t.Errorf("worked for %v and rested for %v: %v", worked, rested, err)
		}
	})
}

func TestLostPacksAreFlaggedAndReported(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		for _, letter := range "abc" {
			must(t, s.upload(chunkOf(letter)))
		}
		s.save("poster", "abc")
		s.backend.Alter(t, s.packOf(chunkOf('a')), sitetest.Lose)
		s.backend.Alter(t, s.packOf(chunkOf('b')), sitetest.Cut)
		var predicted Report
		s.wantUnchangedBy(func() { predicted = s.gc(Options{DryRun: true}) })
		if report := s.gc(Options{}); report.PacksLost != 2 || report != predicted {
			t.Errorf("predicted %+v, did %+v", predicted, report)
		}
		s.wantMissing("abc", "ab")
		s.save("poster", "abc")
		if report := s.gc(Options{}); report.PacksLost != 0 {
			t.Errorf("after the repair: %+v", report)
		}
	})
}
