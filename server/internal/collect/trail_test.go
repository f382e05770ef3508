package collect

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

func (s *site) tie(mark blobs.Mark, packs int) {
	must(s.t, s.backend.Put(s.ctx, mark.Key(), nil))
	must(s.t, s.meta.SwitchBlobStore(s.ctx, core.StoreID{}, mark.Store, packs))
}

func (s *site) newMark() blobs.Mark {
	return blobs.Mark{Owner: s.space, Store: core.NewID[core.StoreID]()}
}

func (s *site) trail(mark blobs.Mark) *Trail {
	trail := NewTrail(s.meta, s.backend, mark, hclog.NewNullLogger())
	s.t.Cleanup(trail.Close)
	return trail
}

func (s *site) isBehind() bool {
	behind, err := IsBehind(s.ctx, s.meta, s.backend)
	must(s.t, err)
	return behind
}

func (s *site) wantGeneration(want int64) {
	s.t.Helper()
	synctest.Wait()
	if stored, err := blobs.ReadGeneration(s.ctx, s.backend); stored != want || err != nil {
		s.t.Errorf("the generation is %d, want %d: %v", stored, want, err)
	}
}

func TestTrailRaisesAtOnceThenEachMinuteAndAtTheEnd(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		mark := s.newMark()
		s.tie(mark, 0)
		trail := s.trail(mark)
		for range 3 {
			trail.Owe()
			s.wantGeneration(1)
		}
		time.Sleep(10 * raiseEvery)
		s.wantGeneration(2)
		for range 2 {
			trail.Owe()
			s.wantGeneration(3)
		}
		trail.Close()
		s.wantGeneration(4)
	})
}

func TestTrailMakesGoodAFailure(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		mark := s.newMark()
		s.tie(mark, 0)
		var hasRoom atomic.Bool
		s.backend.Before = func(verb string, _ core.Key) error {
			if verb == "put" && !hasRoom.Load() {
				return core.ErrNoSpace
			}
			return nil
		}
		s.trail(mark).Owe()
		s.wantGeneration(0)
		hasRoom.Store(true)
		time.Sleep(raiseEvery)
		s.wantGeneration(2)
	})
}

func TestTrailLeavesAStoreWithoutItsMarkAlone(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		mark := s.newMark()
		s.tie(mark, 0)
		must(t, s.backend.Delete(s.ctx, mark.Key()))
		s.trail(mark).Raise(s.ctx)
		s.wantGeneration(0)
	})
}

func TestRaisingAtOnceLeavesNobodyBehind(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		var processes sync.WaitGroup
		for range 4 {
			processes.Go(func() {
				for range 50 {
					if _, err := raiseUnlessBehind(s.ctx, s.meta, s.backend); err != nil {
						t.Error(err)
					}
				}
			})
		}
		processes.Wait()
	})
}

func TestServerThatIsBehindReconcilesAndStaysBehind(t *testing.T) {
	simulate(t, func(t *testing.T, s *site) {
		s.save("poster", "ab")
		old, mark := s.copied(), s.newMark()
		s.save("poster", "cd")
		s.gc(Options{})
		old.tie(mark, 1)
		trail := old.trail(mark)
		for range 5 {
			trail.Raise(s.ctx)
			trail.Owe()
			time.Sleep(raiseEvery)
		}
		old.wantMissing("ab", "ab")
		if !old.isBehind() || s.isBehind() {
			t.Error("the older copy caught up")
		}
	})
}
