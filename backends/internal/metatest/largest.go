package metatest

import (
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// Largest measures the largest calls that the server makes, and pages of what they leave.
// Each runs on a store of its own, which takes long to fill: use -benchtime=1x.
func Largest(b *testing.B, open func(*testing.B) core.MetaStore) {
	b.Run("Tree", func(b *testing.B) {
		for b.Loop() {
			largestTree(b, NewSpace(b, open(b)))
		}
	})
	b.Run("Index", func(b *testing.B) {
		for b.Loop() {
			largestIndex(b, NewSpace(b, open(b)))
		}
	})
}

// report times one call.
func report(b *testing.B, name string, call func() error) {
	started := time.Now()
	must(b, call())
	b.ReportMetric(time.Since(started).Seconds()*1000, "ms/"+name)
}

func largestTree(b *testing.B, s *Space) {
	ctx, store, files := b.Context(), s.Store, s.NewFiles(core.MaxChangeNodes)
	report(b, "Apply", func() error { return store.Apply(ctx, s.ID, s.NextChange(files)) })

	var ids []core.NodeID
	var past, present []core.StateKey
	some := files[len(files)-core.MaxRecords:]
	for i, file := range some {
		some[i].Deleted, ids = true, append(ids, file.ID)
		past, present = append(past, core.StateKey{Node: file.ID, Seq: 1}), append(present, core.StateKey{Node: file.ID, Seq: 2})
	}
	must(b, store.Apply(ctx, s.ID, s.NextChange(some)))
	report(b, "OnlyDeleted", func() error {
		return errorOf(store.ListNodes(ctx, s.ID, core.NodeQuery{Limit: core.MaxRecords, OnlyDeleted: true}))
	})
	report(b, "ListHistory", func() error { return errorOf(store.ListHistory(ctx, s.ID, past[0], core.MaxRecords)) })
	report(b, "NodesAt", func() error { return errorOf(store.NodesAt(ctx, s.ID, 1, ids)) })
	report(b, "DropStates", func() error { return store.DropStates(ctx, s.ID, past) })
	report(b, "PurgeNodes", func() error { return store.PurgeNodes(ctx, s.ID, present) })
	report(b, "RemoveUser", func() error { return store.RemoveUser(ctx, s.Device.User) })
}

func largestIndex(b *testing.B, s *Space) {
	ctx, store, small := b.Context(), s.Store, NewSpace(b, s.Store)
	small.Upload(NewEntries(0, 10), time.Now())
	contents := core.PackContents{Pack: core.NewID[core.PackID](), At: time.Now()}
	for len(contents.Needs) < 1_000_000 {
		chunks := AsChunks(NewEntries(len(contents.Needs), 250_000))
		s.Upload(chunks, time.Now())
		contents.Needs = append(contents.Needs, IDsOf(chunks)...)
	}
	must(b, store.BeginPack(ctx, core.Pack{ID: contents.Pack, Space: s.ID}))
	report(b, "IndexPack", func() error { return store.IndexPack(ctx, contents) })

	var page []core.BlobRecord
	list := func(space core.SpaceID, query core.BlobQuery) func() error {
		query.Limit = core.MaxRecords
		return func() (err error) {
			page, err = store.ListBlobs(ctx, space, query)
			return err
		}
	}
	report(b, "ListSmallSpace", list(small.ID, core.BlobQuery{Kind: core.BlobManifest}))
	report(b, "OnlyDamaged", list(s.ID, core.BlobQuery{Kind: core.BlobChunk, OnlyDamaged: true}))
	report(b, "ListBlobs", list(s.ID, core.BlobQuery{Kind: core.BlobChunk, After: core.BlobID{0xf0}}))
	report(b, "CondemnBlobs", func() error { return errorOf(store.CondemnBlobs(ctx, s.ID, page)) })
}
