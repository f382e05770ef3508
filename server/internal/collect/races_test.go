package collect

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
)

// stoppedClock is a server whose uploads all carry one time, long ago.
type stoppedClock struct {
	core.MetaStore
	at time.Time
}

func (c stoppedClock) IndexPack(ctx context.Context, contents core.PackContents) error {
	contents.At = c.at
	return c.MetaStore.IndexPack(ctx, contents)
}

func (c stoppedClock) TouchBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID, _ time.Time) ([]core.BlobEntry, error) {
	return c.MetaStore.TouchBlobs(ctx, space, kind, ids, c.at)
}

// atEachStep litters a new site for each call that a run makes, and interrupts the run there.
// What interrupt returns is checked after the run. If it returns nil, the run is killed.
func atEachStep(t *testing.T, interrupt func(*site) (check func())) {
	t.Parallel()
	for step, reached := 0, true; reached; step++ {
		simulate(t, func(t *testing.T, s *site) {
			s.store = blobs.New(stoppedClock{s.meta, time.Now()}, s.backend, blobs.Mark{})
			s.litter()
			var check func()
			calls := 0
			_, err := s.gcWith(func(call string) error {
				if calls++; calls == step+1 {
					t.Logf("before call %d, %s", calls, call)
					check = interrupt(s)
				}
				if calls > step && check == nil {
					return errKilled
				}
				return nil
			}, Options{})
			if reached = calls > step; check != nil {
				must(t, err)
				check()
			} else if reached && !errors.Is(err, errKilled) {
				t.Fatalf("a run that was cut short ended with %v", err)
			}
			s.checkIntact()
			s.checkAllGetsFreed()
		})
		reached = reached && !t.Failed()
	}
}

func (s *site) checkAllGetsFreed() {
	time.Sleep(2 * leastPendingLife)
	s.gc(Options{})
	s.checkIntact()
	var needed int64
	must(s.t, paged.Reader{Store: s.meta}.Blobs(s.ctx, s.space, blobs.Kinds, func(blob core.BlobRecord) error {
		needed += blobs.RecordSize(blob.BlobEntry)
		return nil
	}))
	if again, stored := s.gc(Options{}), s.storedBytes(); again != (Report{}) || stored > needed+500 {
		s.t.Errorf("%d bytes are stored for %d, and another run did %+v", stored, needed, again)
	}
}

func nothingMore() {}

func TestKilled(t *testing.T) { atEachStep(t, func(*site) func() { return nil }) }

func TestCommitOfAnOldManifest(t *testing.T) {
	atEachStep(t, func(s *site) func() {
		if err := s.commit("copy", "abc"); !errors.Is(err, core.ErrStale) {
			must(s.t, err)
		}
		return nothingMore
	})
}

func TestManifestOfOldChunks(t *testing.T) {
	atEachStep(t, func(s *site) func() {
		if err := s.upload(file("be").manifest()); api.CodeOf(err) != api.CodeMissingChunks {
			must(s.t, err)
			must(s.t, s.commit("collage", "be"))
		}
		return nothingMore
	})
}

func TestOldChunksSentAgain(t *testing.T) {
	atEachStep(t, func(s *site) func() {
		s.save("collage", "bex")
		return nothingMore
	})
}

// The chunks come back with the very time that the first collector has listed.
func TestSecondCollectorAndThenTheSameChunks(t *testing.T) {
	atEachStep(t, func(s *site) func() {
		s.gc(Options{})
		s.save("collage", "be")
		return nothingMore
	})
}

func TestCheckpointAtAnOldCommit(t *testing.T) {
	atEachStep(t, func(s *site) func() {
		err := s.meta.CreateCheckpoint(s.ctx, s.space, core.Checkpoint{Name: "first", Seq: 1, Created: time.Now()})
		return func() {
			if errors.Is(err, core.ErrStale) {
				return
			}
			if must(s.t, err); s.missing("abc") != "" {
				s.t.Error("the checkpoint's version was collected")
			}
		}
	})
}

func TestReadThatBeganEarlier(t *testing.T) {
	atEachStep(t, func(s *site) func() {
		download, err := s.store.Locate(s.ctx, s.space, core.BlobChunk, []core.BlobID{chunkOf('d').ID, chunkOf('i').ID})
		must(s.t, err)
		return func() {
			read := 0
			if must(s.t, download.Each(s.ctx, func(core.Blob) error { read++; return nil })); read != 2 {
				s.t.Errorf("read %d chunks of 2", read)
			}
		}
	})
}

func TestBackupKeepsItsSnapshotWhole(t *testing.T) {
	atEachStep(t, func(s *site) func() {
		must(s.t, s.meta.SetLease(s.ctx, core.Lease{Name: BackupLeases + "x", Expires: time.Now().Add(time.Minute)}, time.Time{}, time.Now()))
		return s.copied().checkIntact
	})
}

func TestCopyOfTheDatabaseIsWholeOrKnownToBeBehind(t *testing.T) {
	atEachStep(t, func(s *site) func() {
		copied := s.copied()
		return func() {
			behind, err := IsBehind(s.ctx, copied.meta, s.backend)
			if must(s.t, err); !behind {
				copied.checkIntact()
			}
		}
	})
}

func TestChunksCollectedWhileTheirManifestIsOnItsWay(t *testing.T) {
	for name, batch := range map[string][]core.Blob{
		"not sent":          {file("b").manifest()},
		"dropped as stored": {chunkOf('b'), file("b").manifest()},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, s *site) {
				s.litter()
				s.backend.Before = func(verb string, _ core.Key) error {
					if verb == "put" {
						s.backend.Before = nil
						time.Sleep(time.Second)
						s.gc(Options{})
					}
					return nil
				}
				refusal, _ := errors.AsType[*api.Error](s.upload(batch...))
				if refusal == nil || refusal.Code != api.CodeMissingChunks || len(refusal.Missing) != 1 || refusal.Missing[0] != chunkOf('b').ID {
					t.Errorf("got %+v", refusal)
				}
				s.checkAllGetsFreed()
			})
		})
	}
}

func TestCopyThatFallsBehindDuringItsRunDoesNotCatchUp(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.litter()
		copied, before := s.copied(), s.storedBytes()
		_, err := copied.gcWith(func(call string) (err error) {
			if call == "Leases" {
				_, err = raiseUnlessBehind(s.ctx, s.meta, s.backend)
			}
			return err
		}, Options{})
		if !errors.Is(err, ErrStaleDatabase) || s.storedBytes() != before || !copied.isBehind() {
			t.Errorf("%d of %d bytes are left: %v", s.storedBytes(), before, err)
		}
	})
}

func TestReconcileBesideACollectorFindsNothing(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.litter()
		collecting := hookedBackend{s.backend, func(string) error { s.gc(Options{}); return nil }}
		if lost, err := Reconcile(s.ctx, s.meta, collecting, blobs.Mark{}); lost != 0 || err != nil {
			t.Errorf("%d packs are lost: %v", lost, err)
		}
		s.wantMissing("di", "")
	})
}
