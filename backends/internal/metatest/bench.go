package metatest

import (
	"fmt"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// HotPaths measures each at two sizes of a space, which should cost alike.
// Those that add rows come last; -benchtime=10x keeps the small space small.
func HotPaths(b *testing.B, open func(*testing.B) core.MetaStore) {
	for _, size := range []int{20_000, 400_000} {
		b.Run(fmt.Sprint(size, "files"), func(b *testing.B) {
			s := NewSpace(b, open(b))
			for s.files < size {
				s.Upload(NewEntries(s.files, 10_000), time.Now())
				s.Commit(s.NewFiles(10_000))
			}
			benchmarkLookups(b, s)
			benchmarkAdditions(b, s)
		})
	}
}

func benchmarkLookups(b *testing.B, s *Space) {
	ctx, store := b.Context(), s.Store
	held, absent := IDsOf(NewEntries(s.files-10_000, 10_000)), IDsOf(NewEntries(-10_000, 10_000))
	run := func(name string, call func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, call())
			}
		})
	}
	run("DeviceByToken", func() error {
		_, _, err := store.DeviceByToken(ctx, s.Device.Token)
		return err
	})
	run("FindCommit", func() error { return errorOf(store.FindCommit(ctx, s.ID, s.Head.Commit)) })
	run("ListNodes5000", func() error {
		return errorOf(store.ListNodes(ctx, s.ID, core.NodeQuery{After: core.Cursor{Seq: s.Head.Seq}, Limit: 5000}))
	})
	run("NodesNamed", func() error {
		return errorOf(store.NodesNamed(ctx, s.ID, 1, []core.Place{{Parent: s.Root, Name: "frame-0005000.exr"}}))
	})
	run("ChildrenAt100", func() error { return errorOf(store.ChildrenAt(ctx, s.ID, 1, s.Root, "frame-0005000.exr", 100)) })
	run("FindBlobs10000", func() error { return errorOf(store.FindBlobs(ctx, s.ID, core.BlobManifest, held)) })
	run("TouchBlobs10000", func() error { return errorOf(store.TouchBlobs(ctx, s.ID, core.BlobManifest, held, time.Now())) })
	run("TouchBlobs10000Absent", func() error { return errorOf(store.TouchBlobs(ctx, s.ID, core.BlobManifest, absent, time.Now())) })
}

func benchmarkAdditions(b *testing.B, s *Space) {
	for _, count := range []int{1, 1000} {
		b.Run(fmt.Sprint("ReadTreeAndApply", count), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s.Upload(NewEntries(s.files, count), time.Now())
				files := s.NewFiles(count)
				b.StartTimer()
				s.Commit(files)
			}
		})
	}
	b.Run("IndexPack2000", func(b *testing.B) {
		for b.Loop() {
			s.Upload(NewEntries(s.files, 2000), time.Now())
			s.files += 2000
		}
	})
}
