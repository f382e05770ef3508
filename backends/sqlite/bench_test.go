package sqlite

import (
	"fmt"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// BenchmarkHotPaths runs each at two sizes of a space, which should cost alike.
// Those that add rows come last; -benchtime=10x keeps the small space small.
func BenchmarkHotPaths(b *testing.B) {
	for _, size := range []int{20_000, 400_000} {
		b.Run(fmt.Sprint(size, "files"), func(b *testing.B) {
			s := newSpace(b, mustOpen(b, tempPath(b)))
			for s.files < size {
				s.upload(newEntries(s.files, 10_000), time.Now())
				s.commit(s.newFiles(10_000))
			}
			benchmarkLookups(b, s)
			benchmarkAdditions(b, s)
		})
	}
}

func benchmarkLookups(b *testing.B, s *testSpace) {
	ctx, store := b.Context(), s.store
	held, absent := idsOf(newEntries(s.files-10_000, 10_000)), idsOf(newEntries(-10_000, 10_000))
	run := func(name string, call func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, call())
			}
		})
	}
	run("DeviceByToken", func() error {
		_, _, err := store.DeviceByToken(ctx, s.device.Token)
		return err
	})
	run("FindCommit", func() error { return errorOf(store.FindCommit(ctx, s.ID, s.Head.Commit)) })
	run("ListNodes5000", func() error {
		return errorOf(store.ListNodes(ctx, s.ID, core.NodeQuery{After: core.Cursor{Seq: s.Head.Seq}, Limit: 5000}))
	})
	run("FindBlobs10000", func() error { return errorOf(store.FindBlobs(ctx, s.ID, core.BlobManifest, held)) })
	run("TouchBlobs10000", func() error { return errorOf(store.TouchBlobs(ctx, s.ID, core.BlobManifest, held, time.Now())) })
	run("TouchBlobs10000Absent", func() error { return errorOf(store.TouchBlobs(ctx, s.ID, core.BlobManifest, absent, time.Now())) })
}

func benchmarkAdditions(b *testing.B, s *testSpace) {
	for _, count := range []int{1, 1000} {
		b.Run(fmt.Sprint("ReadTreeAndApply", count), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s.upload(newEntries(s.files, count), time.Now())
				files := s.newFiles(count)
				b.StartTimer()
				s.commit(files)
			}
		})
	}
	b.Run("IndexPack2000", func(b *testing.B) {
		for b.Loop() {
			s.upload(newEntries(s.files, 2000), time.Now())
			s.files += 2000
		}
	})
}

func BenchmarkOpenMemory(b *testing.B) {
	for b.Loop() {
		store, err := OpenMemory(b.Context())
		must(b, err)
		must(b, store.Close())
	}
}

func errorOf[V any](_ V, err error) error { return err }

// commit asks what the server asks before it adds files, and then adds them.
func (s *testSpace) commit(files []core.SlottedNode) {
	change := s.nextChange(files)
	query := core.TreeQuery{Folders: []core.NodeID{s.Root}}
	for _, file := range files {
		query.Nodes = append(query.Nodes, file.ID)
		query.Slots = append(query.Slots, core.Slot{Parent: file.Parent, Key: file.Key})
		query.Versions = append(query.Versions, file.Version.ID)
		change.Manifests = append(change.Manifests, file.Version.Manifest)
	}
	must(s.tb, errorOf(s.store.ReadTree(s.tb.Context(), s.ID, query)))
	must(s.tb, s.store.Apply(s.tb.Context(), s.ID, change))
}
