// Package sitetest gives tests a server's stores with files in them, and ways to harm those.
package sitetest

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError ends the test unless err says the given thing.
func WantError(t testing.TB, err error, saying string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), saying) {
		t.Fatalf("got %v, want %q", err, saying)
	}
}

// Backend is a blob store in memory.
type Backend struct {
	core.BlobBackend
	// Before, if set, comes before each get, put and delete, and can fail it.
	Before func(verb string, key core.Key) error
}

// NewBackend returns an empty one.
func NewBackend() *Backend { return &Backend{BlobBackend: memory.New()} }

func (b *Backend) after(verb string, key core.Key, call func() error) error {
	if b.Before != nil {
		if err := b.Before(verb, key); err != nil {
			return err
		}
	}
	return call()
}

func (b *Backend) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	return b.after("get", key, func() error { return b.BlobBackend.Get(ctx, key, offset, into) })
}

func (b *Backend) Put(ctx context.Context, key core.Key, data []byte) error {
	return b.after("put", key, func() error { return b.BlobBackend.Put(ctx, key, data) })
}

func (b *Backend) Delete(ctx context.Context, key core.Key) error {
	return b.after("delete", key, func() error { return b.BlobBackend.Delete(ctx, key) })
}

// Close does nothing.
func (*Backend) Close() error { return nil }

// Alter replaces an object's bytes with what change makes of them, or deletes it for nil.
func (b *Backend) Alter(t testing.TB, key core.Key, change func([]byte) []byte) {
	t.Helper()
	for object, err := range b.List(t.Context(), key) {
		Must(t, err)
		data := make([]byte, object.Size)
		Must(t, b.BlobBackend.Get(t.Context(), object.Key, 0, data))
		Must(t, b.BlobBackend.Delete(t.Context(), object.Key))
		if data = change(data); data != nil {
			Must(t, b.BlobBackend.Put(t.Context(), object.Key, data))
		}
		return
	}
	t.Fatalf("there is no %s", key)
}

// Rot flips the last bit. A second time undoes it.
func Rot(data []byte) []byte {
	data[len(data)-1] ^= 1
	return data
}

// Cut drops the last byte.
func Cut(data []byte) []byte { return data[:len(data)-1] }

// Lose leaves nothing.
func Lose([]byte) []byte { return nil }

// Site is a pair of stores.
type Site struct {
	stores.Pair
	Backend *Backend
	Space   core.SpaceID
	t       testing.TB
}

// Empty returns stores that have not been set up.
func Empty(t testing.TB) *Site {
	meta, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "meta.db"))
	Must(t, err)
	t.Cleanup(func() { Must(t, meta.Close()) })
	backend := NewBackend()
	return &Site{Pair: stores.Pair{Meta: meta, Blobs: backend}, Backend: backend, t: t}
}

// New returns stores with the account ana.
func New(t testing.TB) *Site {
	s := Empty(t)
	user, err := auth.New(s.Meta, auth.Cost{MemoryKiB: 8, Passes: 1}).AddUser(t.Context(), "ana", "correct horse", true)
	Must(t, err)
	Must(t, s.Tie(t.Context(), 0))
	s.Space = user.Space
	return s
}

// Upload stores one blob in a pack of its own.
func (s *Site) Upload(kind core.BlobKind, data []byte) core.BlobID {
	id := core.HashBlob(data)
	Must(s.t, blobs.New(s.Meta, s.Blobs, s.Mark).Put(s.t.Context(), s.Space, kind, id, bytes.NewReader(data), int64(len(data))))
	return id
}

// Save commits a new version of the file with that name in the root, in one chunk.
func (s *Site) Save(name, content string) core.Node {
	ctx := s.t.Context()
	space, err := s.Meta.Space(ctx, s.Space)
	Must(s.t, err)
	chunks := manifest.Manifest{{ID: s.Upload(core.BlobChunk, []byte(content)), Size: uint32(len(content))}}
	hash := core.HashBlob([]byte(name))
	node := core.Node{
		ID: core.NodeID(hash[:16]), Place: core.Place{Parent: space.Root, Name: name}, Kind: core.KindFile,
		Seq: space.Head.Seq + 1, Changed: time.Now(),
		Version: core.Version{ID: core.NewID[core.VersionID](), Manifest: s.Upload(core.BlobManifest, chunks.Encode()), Size: chunks.Size()},
	}
	Must(s.t, s.Meta.Apply(ctx, s.Space, core.ChangeSet{
		Commit: core.NewID[core.CommitID](), Seq: node.Seq, Epoch: space.Head.Epoch, Time: node.Changed,
		Nodes: []core.SlottedNode{{Node: node, Key: name}}, Manifests: []core.BlobID{node.Version.Manifest},
	}))
	return node
}

// Blob returns the record of an indexed blob.
func (s *Site) Blob(kind core.BlobKind, id core.BlobID) core.BlobRecord {
	s.t.Helper()
	records, err := s.Meta.ListBlobs(s.t.Context(), s.Space, core.BlobQuery{Kind: kind, Limit: core.MaxRecords})
	Must(s.t, err)
	for _, record := range records {
		if record.ID == id {
			return record
		}
	}
	s.t.Fatalf("there is no %s %s", kind, id)
	return core.BlobRecord{}
}

// Chunk returns the record of the chunk that has the content.
func (s *Site) Chunk(content string) core.BlobRecord {
	return s.Blob(core.BlobChunk, core.HashBlob([]byte(content)))
}

// PackOf returns the key of the pack that holds the content.
func (s *Site) PackOf(content string) core.Key { return blobs.PackKey(s.Chunk(content).Pack) }

// Condemn takes a blob out of the index, and deletes its pack.
func (s *Site) Condemn(blob core.BlobRecord) {
	_, err := s.Meta.CondemnBlobs(s.t.Context(), s.Space, []core.BlobRecord{blob})
	Must(s.t, err)
	s.retire(blob.Pack)
}

// Repack moves a chunk to a new pack, and deletes the old one.
func (s *Site) Repack(content string) {
	chunk := s.Chunk(content)
	copies := blobs.New(s.Meta, s.Backend.BlobBackend, s.Mark).NewCopies(s.Space, blobs.RecordSize(chunk.BlobEntry))
	Must(s.t, copies.Add(s.t.Context(), chunk.Pack, []core.BlobEntry{chunk.BlobEntry}))
	Must(s.t, copies.Move(s.t.Context()))
	s.retire(chunk.Pack)
}

func (s *Site) retire(pack core.PackID) {
	_, err := s.Meta.RetirePacks(s.t.Context(), []core.PackID{pack}, core.PackIndexed)
	Must(s.t, err)
	s.Backend.Alter(s.t, blobs.PackKey(pack), Lose)
}
