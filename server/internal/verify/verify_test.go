package verify

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/sitetest"
)

var must = sitetest.Must

func wantFiles(t *testing.T, s *sitetest.Site, want ...string) Report {
	t.Helper()
	report, err := Run(t.Context(), s.Meta, s.Blobs, s.Mark, io.Discard)
	must(t, err)
	var got []string
	for _, file := range report.Files {
		got = append(got, file.User+" "+file.Path+" "+string(file.Standing))
	}
	if !slices.Equal(got, want) || report.Sound() != (len(want) == 0) {
		t.Fatalf("got %q in %+v, want %q", got, report, want)
	}
	return report
}

func TestDamageIsFlaggedAndItsFilesAreNamed(t *testing.T) {
	for name, harm := range map[string]func([]byte) []byte{"rot": sitetest.Rot, "cut": sitetest.Cut, "loss": sitetest.Lose} {
		t.Run(name, func(t *testing.T) {
			s := sitetest.New(t)
			s.Save("a", "shared")
			s.Save("a", "newer")
			s.Save("b", "shared")
			other := s.Save("c", "other")
			wantFiles(t, s)

			s.Backend.Alter(t, s.PackOf("shared"), harm)
			s.Backend.Alter(t, blobs.PackKey(s.Blob(core.BlobManifest, other.Version.Manifest).Pack), harm)
			report := wantFiles(t, s, "ana a old", "ana b current", "ana c current")
			if report.Damaged != 2 || !s.Chunk("shared").Damaged || s.Chunk("newer").Damaged {
				t.Errorf("the wrong blobs are flagged: %+v", report)
			}

			s.Save("d", "shared")
			wantFiles(t, s, "ana c current")
		})
	}
}

func TestWhatProvesIntactIsCleared(t *testing.T) {
	s := sitetest.New(t)
	s.Save("a", "one")
	s.Backend.Alter(t, s.PackOf("one"), sitetest.Rot)
	wantFiles(t, s, "ana a current")
	s.Backend.Alter(t, s.PackOf("one"), sitetest.Rot)
	if report := wantFiles(t, s); report.Cleared != 1 || s.Chunk("one").Damaged {
		t.Errorf("the flag stayed: %+v", report)
	}
}

func TestBlobsThatTheIndexLacksAreFound(t *testing.T) {
	s := sitetest.New(t)
	a, b := s.Save("a", "one"), s.Save("b", "two")
	s.Condemn(s.Chunk("one"))
	s.Condemn(s.Blob(core.BlobManifest, b.Version.Manifest))
	wantFiles(t, s, "ana a current", "ana b current")
	if !s.Blob(core.BlobManifest, a.Version.Manifest).Damaged {
		t.Error("no agent will be asked for the chunk")
	}
}

func TestWorkMeanwhileIsNoDamage(t *testing.T) {
	s := sitetest.New(t)
	s.Save("a", "moved")
	s.Upload(core.BlobChunk, []byte("garbage"))
	meanwhile := sync.OnceFunc(func() {
		quiet := *s
		quiet.Blobs = &sitetest.Backend{BlobBackend: s.Backend.BlobBackend}
		quiet.Repack("moved")
		quiet.Condemn(s.Chunk("garbage"))
		quiet.Save("b", "new")
	})
	s.Backend.Before = func(string, core.Key) error { meanwhile(); return nil }
	wantFiles(t, s)
}

// thinning runs thin after the first page of history has been read.
type thinning struct {
	core.MetaStore
	thin func()
}

func (m thinning) ListHistory(ctx context.Context, space core.SpaceID, after core.StateKey, limit int) ([]core.Node, error) {
	defer m.thin()
	return m.MetaStore.ListHistory(ctx, space, after, limit)
}

func TestAVersionThinnedMeanwhileIsNotMissing(t *testing.T) {
	s := sitetest.New(t)
	old := s.Save("a", "old")
	s.Save("a", "new")
	s.Condemn(s.Chunk("old"))
	s.Meta = thinning{s.Meta, func() { must(t, s.Meta.DropStates(t.Context(), s.Space, []core.StateKey{old.StateKey()})) }}
	wantFiles(t, s)
}

func TestAStoreThatCannotBeReadIsNotDamaged(t *testing.T) {
	for name, fault := range map[string]func(core.Key) error{
		"down":    func(core.Key) error { return core.ErrUnavailable },
		"emptied": func(core.Key) error { return core.ErrNotFound },
		"refusing packs": func(key core.Key) error {
			if strings.HasPrefix(string(key), string(blobs.PackPrefix)) {
				return errors.New("permission denied")
			}
			return nil
		},
	} {
		s := sitetest.New(t)
		s.Save("a", "one")
		s.Backend.Before = func(_ string, key core.Key) error { return fault(key) }
		if report, err := Run(t.Context(), s.Meta, s.Blobs, s.Mark, io.Discard); err == nil || !report.Sound() || s.Chunk("one").Damaged {
			t.Errorf("%s: %+v, %v", name, report, err)
		}
	}
}
