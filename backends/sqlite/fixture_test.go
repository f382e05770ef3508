package sqlite

import (
	"fmt"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// testSpace is a space whose files all lie in its root.
type testSpace struct {
	core.Space
	tb     testing.TB
	store  *Store
	device core.Device
	files  int
}

func newSpace(tb testing.TB, store *Store) *testSpace {
	tb.Helper()
	user, err := addUser(tb.Context(), store, "ana")
	must(tb, err)
	space, err := store.Space(tb.Context(), user.Space)
	must(tb, err)
	device := core.Device{ID: core.NewID[core.DeviceID](), User: user.ID}
	must(tb, store.CreateDevice(tb.Context(), device))
	return &testSpace{Space: space, tb: tb, store: store, device: device}
}

// newEntries returns the manifests of the files numbered from first on.
func newEntries(first, count int) []core.BlobEntry {
	entries := make([]core.BlobEntry, count)
	for i := range entries {
		entries[i] = core.BlobEntry{Kind: core.BlobManifest, ID: core.HashBlob(fmt.Append(nil, first+i)), Offset: int64(i) << 12, Length: 50, Size: 1 << 14}
	}
	return entries
}

func idsOf(entries []core.BlobEntry) []core.BlobID {
	ids := make([]core.BlobID, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID
	}
	return ids
}

func (s *testSpace) upload(entries []core.BlobEntry, at time.Time) {
	s.tb.Helper()
	pack := core.Pack{ID: core.NewID[core.PackID](), Space: s.ID}
	must(s.tb, s.store.BeginPack(s.tb.Context(), pack))
	must(s.tb, s.store.IndexPack(s.tb.Context(), pack.ID, entries, at))
}

func (s *testSpace) newFiles(count int) []core.SlottedNode {
	nodes := make([]core.SlottedNode, count)
	for i, entry := range newEntries(s.files, count) {
		name := fmt.Sprintf("frame-%07d.exr", s.files+i)
		nodes[i] = core.SlottedNode{Key: name, Node: core.Node{
			ID: core.NewID[core.NodeID](), Place: core.Place{Parent: s.Root, Name: name}, Kind: core.KindFile,
			Version: core.Version{ID: core.NewID[core.VersionID](), Manifest: entry.ID, Size: entry.Size, Device: s.device.ID},
		}}
	}
	s.files += count
	return nodes
}

// nextChange moves the expected head to the commit that it returns.
func (s *testSpace) nextChange(nodes []core.SlottedNode) core.ChangeSet {
	s.Head.Seq++
	s.Head.Commit = core.NewID[core.CommitID]()
	return core.ChangeSet{Commit: s.Head.Commit, Seq: s.Head.Seq, Time: time.Now(), Device: s.device.ID, Nodes: nodes}
}
