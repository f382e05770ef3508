package cli

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/sitetest"
)

func TestAStartWaitsForALongListOnlyIfTheDatabaseIsBehind(t *testing.T) {
	for _, c := range []struct {
		takes        time.Duration
		behind, want bool
	}{{time.Second, false, true}, {time.Hour, false, false}, {time.Hour, true, true}} {
		synctest.Test(t, func(t *testing.T) {
			s := sitetest.New(t)
			s.Save("a", "one")
			s.Backend.Alter(t, s.PackOf("one"), sitetest.Lose)
			if c.behind {
				sitetest.Must(t, blobs.WriteGeneration(t.Context(), s.Blobs, 1))
			}
			s.Backend.Before = func(string, core.Key) error { time.Sleep(c.takes); return nil }
			var background sync.WaitGroup
			sitetest.Must(t, reconcileAtStart(t.Context(), &s.Pair, hclog.NewNullLogger(), &background))
			atStart := s.Chunk("one").Damaged
			if background.Wait(); atStart != c.want || !s.Chunk("one").Damaged {
				t.Errorf("%+v: flagged at the start: %t, and later: %t", c, atStart, s.Chunk("one").Damaged)
			}
		})
	}
}
