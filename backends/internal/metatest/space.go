// Package metatest holds what the tests of the metadata stores share: a space
// that is quick to fill, and the benchmark.
package metatest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// Space is a space whose files all lie in its root.
type Space struct {
	core.Space
	tb     testing.TB
	Store  core.MetaStore
	Device core.Device
	files  int
}

// NewSpace adds a user with an empty space and one device.
func NewSpace(tb testing.TB, store core.MetaStore) *Space {
	tb.Helper()
	space := core.Space{ID: core.NewID[core.SpaceID](), Root: core.NewID[core.NodeID]()}
	user := core.User{ID: core.NewID[core.UserID](), Name: space.ID.String(), Space: space.ID}
	must(tb, store.CreateUser(tb.Context(), user, space))
	device := core.Device{ID: core.NewID[core.DeviceID](), User: user.ID, Token: core.TokenHash(core.HashBlob(user.ID[:]))}
	must(tb, store.CreateDevice(tb.Context(), device))
	return &Space{Space: space, tb: tb, Store: store, Device: device}
}

// NewEntries returns the manifests of the files numbered from first on.
func NewEntries(first, count int) []core.BlobEntry {
	entries := make([]core.BlobEntry, count)
	for i := range entries {
		entries[i] = core.BlobEntry{Kind: core.BlobManifest, ID: core.HashBlob(fmt.Append(nil, first+i)), Offset: int64(i) << 12, Length: 50, Size: 1 << 14}
	}
	return entries
}

// AsChunks returns chunks with the same IDs.
func AsChunks(entries []core.BlobEntry) []core.BlobEntry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Kind = core.BlobChunk
	}
	return entries
}

// IDsOf returns the ID of each entry.
func IDsOf(entries []core.BlobEntry) []core.BlobID {
	ids := make([]core.BlobID, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID
	}
	return ids
}

func (s *Space) Upload(entries []core.BlobEntry, at time.Time) {
	s.tb.Helper()
	pack := core.Pack{ID: core.NewID[core.PackID](), Space: s.ID}
	must(s.tb, s.Store.BeginPack(s.tb.Context(), pack))
	must(s.tb, s.Store.IndexPack(s.tb.Context(), core.PackContents{Pack: pack.ID, Entries: entries, At: at}))
}

func (s *Space) NewFiles(count int) []core.SlottedNode {
	nodes := make([]core.SlottedNode, count)
	for i, entry := range NewEntries(s.files, count) {
		name := fmt.Sprintf("frame-%07d.exr", s.files+i)
		nodes[i] = core.SlottedNode{Key: name, Node: core.Node{
			ID: core.NewID[core.NodeID](), Place: core.Place{Parent: s.Root, Name: name}, Kind: core.KindFile,
			Version: core.Version{ID: core.NewID[core.VersionID](), Manifest: entry.ID, Size: entry.Size, Device: s.Device.ID},
		}}
	}
	s.files += count
	return nodes
}

// NextChange moves the expected head to the commit that it returns.
func (s *Space) NextChange(nodes []core.SlottedNode) core.ChangeSet {
	s.Head.Seq++
	s.Head.Commit = core.NewID[core.CommitID]()
	return core.ChangeSet{Commit: s.Head.Commit, Seq: s.Head.Seq, Time: time.Now(), Device: s.Device.ID, Nodes: nodes}
}

// Commit asks what the server asks before it adds files, and then adds them.
func (s *Space) Commit(files []core.SlottedNode) {
	change := s.NextChange(files)
	query := core.TreeQuery{Folders: []core.NodeID{s.Root}}
	for _, file := range files {
		query.Nodes = append(query.Nodes, file.ID)
		query.Slots = append(query.Slots, core.Slot{Parent: file.Parent, Key: file.Key})
		query.Versions = append(query.Versions, file.Version.ID)
		change.Manifests = append(change.Manifests, file.Version.Manifest)
	}
	must(s.tb, errorOf(s.Store.ReadTree(s.tb.Context(), s.ID, query)))
	must(s.tb, s.Store.Apply(s.tb.Context(), s.ID, change))
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func errorOf[V any](_ V, err error) error { return err }
