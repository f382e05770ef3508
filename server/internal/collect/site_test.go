package collect

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
	"github.com/craft-cloud/craft-cloud/server/internal/sitetest"
)

var must, wantError = sitetest.Must, sitetest.WantError

// site is a pair of stores in memory, and one account's use of them.
type site struct {
	t       *testing.T
	ctx     context.Context
	meta    core.MetaStore
	backend *sitetest.Backend
	store   *blobs.Store
	space   core.SpaceID
}

func simulate(t *testing.T, test func(t *testing.T, s *site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{t: t, ctx: t.Context(), meta: openMeta(t), backend: &sitetest.Backend{BlobBackend: memory.New()}}
		s.store = blobs.New(s.meta, s.backend, blobs.Mark{})
		test(t, s.withUser("ana"))
	})
}

func openMeta(t *testing.T) core.MetaStore {
	meta, err := sqlite.OpenMemory(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, meta.Close()) })
	return meta
}

func (s site) withUser(name string) *site {
	s.space = core.NewID[core.SpaceID]()
	user := core.User{ID: core.NewID[core.UserID](), Name: name, Space: s.space, Created: time.Now()}
	must(s.t, s.meta.CreateUser(s.ctx, user, core.Space{ID: s.space, Root: core.NewID[core.NodeID](), Head: core.Position{Epoch: core.NewID[core.Epoch]()}}))
	return &s
}

// copied returns the site with a copy of its database, and the same blob store.
func (s site) copied() *site {
	copied := openMeta(s.t)
	must(s.t, copied.Import(s.ctx, s.meta.Export(s.ctx)))
	s.meta, s.store = copied, blobs.New(copied, s.backend, blobs.Mark{})
	return &s
}

// file is a content with one chunk for each of its letters.
type file string

func chunkOf(letter rune) core.Blob {
	data := bytes.Repeat([]byte{byte(letter)}, 1000)
	return core.Blob{Kind: core.BlobChunk, ID: core.HashBlob(data), Data: data}
}

func (f file) chunks() (chunks []core.Blob) {
	for _, letter := range f {
		chunks = append(chunks, chunkOf(letter))
	}
	return chunks
}

func (f file) manifest() core.Blob {
	var m manifest.Manifest
	for _, chunk := range f.chunks() {
		m = append(m, manifest.Chunk{ID: chunk.ID, Size: uint32(len(chunk.Data))})
	}
	data := m.Encode()
	return core.Blob{Kind: core.BlobManifest, ID: core.HashBlob(data), Data: data}
}

func (s *site) upload(batch ...core.Blob) error {
	var body []byte
	for _, b := range batch {
		body = append(api.FrameHeader{Kind: b.Kind, ID: b.ID, Length: uint32(len(b.Data))}.Append(body), b.Data...)
	}
	return s.store.PutBatch(s.ctx, s.space, bytes.NewReader(body), int64(len(body)))
}

func (s *site) commit(name string, content file) error {
	space, err := s.meta.Space(s.ctx, s.space)
	must(s.t, err)
	id := core.HashBlob([]byte(name))
	node := core.Node{
		ID: core.NodeID(id[:16]), Place: core.Place{Parent: space.Root, Name: name}, Kind: core.KindFile, Seq: space.Head.Seq + 1, Changed: time.Now(),
		Version: core.Version{ID: core.NewID[core.VersionID](), Manifest: content.manifest().ID},
	}
	return s.meta.Apply(s.ctx, s.space, core.ChangeSet{
		Commit: core.NewID[core.CommitID](), Seq: node.Seq, Epoch: space.Head.Epoch, Time: node.Changed,
		Nodes: []core.SlottedNode{{Node: node, Key: name}}, Manifests: []core.BlobID{node.Version.Manifest},
	})
}

// save commits a file, and lets a second pass.
func (s *site) save(name string, content file) {
	s.t.Helper()
	must(s.t, s.upload(append(content.chunks(), content.manifest())...))
	must(s.t, s.commit(name, content))
	time.Sleep(time.Second)
}

// litter leaves a pack that is all garbage, one that is mostly so, and one that is all needed.
func (s *site) litter() {
	s.save("poster", "abc")
	s.save("poster", "defgh")
	s.save("poster", "di")
}

func (s *site) missing(content file) (letters file) {
	for _, letter := range content {
		missing, err := s.store.MissingChunks(s.ctx, s.space, []core.BlobID{chunkOf(letter).ID})
		if must(s.t, err); len(missing) > 0 {
			letters += file(letter)
		}
	}
	return letters
}

func (s *site) read(kind core.BlobKind, id core.BlobID) (data []byte, err error) {
	download, err := s.store.Locate(s.ctx, s.space, kind, []core.BlobID{id})
	if err == nil {
		err = download.Each(s.ctx, func(blob core.Blob) error {
			data = slices.Clone(blob.Data)
			return nil
		})
	}
	return data, err
}

// checkIntact reads every recorded version, and all that any indexed manifest lists.
func (s *site) checkIntact() {
	s.t.Helper()
	readFile := func(id core.BlobID) error {
		data, err := s.read(core.BlobManifest, id)
		if err != nil {
			return err
		}
		chunks, err := manifest.Decode(data)
		for _, chunk := range chunks {
			if _, err := s.read(core.BlobChunk, chunk.ID); err != nil {
				return err
			}
		}
		return err
	}
	lists := paged.Reader{Store: s.meta}
	must(s.t, lists.History(s.ctx, s.space, func(state core.Node) error { return readFile(state.Version.Manifest) }))
	must(s.t, lists.Blobs(s.ctx, s.space, []core.BlobKind{core.BlobManifest}, func(blob core.BlobRecord) error { return readFile(blob.ID) }))
}

func (s *site) gc(options Options) Report {
	s.t.Helper()
	report, err := Run(s.ctx, s.meta, s.backend, options)
	must(s.t, err)
	return report
}

func (s *site) objects(prefix core.Key) (keys []core.Key, size int64) {
	for object, err := range s.backend.List(s.ctx, prefix) {
		must(s.t, err)
		keys, size = append(keys, object.Key), size+object.Size
	}
	slices.Sort(keys)
	return keys, size
}

func (s *site) storedBytes() int64 {
	_, size := s.objects(blobs.PackPrefix)
	return size
}

func (s *site) packOf(blob core.Blob) core.Key {
	found, err := s.meta.FindBlobs(s.ctx, s.space, blob.Kind, []core.BlobID{blob.ID})
	must(s.t, err)
	return blobs.PackKey(found[0].Pack)
}

// state is all that the stores hold.
type state struct {
	Records []core.Records
	Keys    []core.Key
}

func (s *site) state() (all state) {
	for part, err := range s.meta.Export(s.ctx) {
		must(s.t, err)
		all.Records = append(all.Records, part)
	}
	all.Keys, _ = s.objects("")
	return all
}

var errKilled = errors.New("killed")

// hook comes before each of a collector's calls that could race with another's, and can fail it.
type hook func(call string) error

func (s *site) gcWith(before hook, options Options) (Report, error) {
	return Run(s.ctx, hookedMeta{s.meta, before}, hookedBackend{s.backend, before}, options)
}

func after[V any](before hook, name string, call func() (V, error)) (none V, _ error) {
	if err := before(name); err != nil {
		return none, err
	}
	return call()
}

func (h hook) then(name string, call func() error) error {
	if err := h(name); err != nil {
		return err
	}
	return call()
}

type hookedMeta struct {
	core.MetaStore
	before hook
}

func (m hookedMeta) ListHistory(ctx context.Context, space core.SpaceID, from core.StateKey, limit int) ([]core.Node, error) {
	if !from.Node.IsZero() {
		return m.MetaStore.ListHistory(ctx, space, from, limit)
	}
	return after(m.before, "ListHistory", func() ([]core.Node, error) { return m.MetaStore.ListHistory(ctx, space, from, limit) })
}

func (m hookedMeta) ListOps(ctx context.Context, space core.SpaceID, from core.OpCursor, limit int) ([]core.LoggedOp, error) {
	return after(m.before, "ListOps", func() ([]core.LoggedOp, error) { return m.MetaStore.ListOps(ctx, space, from, limit) })
}

func (m hookedMeta) ListBlobs(ctx context.Context, space core.SpaceID, query core.BlobQuery) ([]core.BlobRecord, error) {
	if !query.After.IsZero() {
		return m.MetaStore.ListBlobs(ctx, space, query)
	}
	return after(m.before, "ListBlobs", func() ([]core.BlobRecord, error) { return m.MetaStore.ListBlobs(ctx, space, query) })
}

func (m hookedMeta) ListPacks(ctx context.Context, from core.PackID, limit int) ([]core.PackRecord, error) {
	return after(m.before, "ListPacks", func() ([]core.PackRecord, error) { return m.MetaStore.ListPacks(ctx, from, limit) })
}

func (m hookedMeta) ThinCommits(ctx context.Context, space core.SpaceID, seqs []int64) error {
	return m.before.then("ThinCommits", func() error { return m.MetaStore.ThinCommits(ctx, space, seqs) })
}

func (m hookedMeta) DropStates(ctx context.Context, space core.SpaceID, states []core.StateKey) error {
	return m.before.then("DropStates", func() error { return m.MetaStore.DropStates(ctx, space, states) })
}

func (m hookedMeta) CondemnBlobs(ctx context.Context, space core.SpaceID, records []core.BlobRecord) (int, error) {
	return after(m.before, "CondemnBlobs", func() (int, error) { return m.MetaStore.CondemnBlobs(ctx, space, records) })
}

func (m hookedMeta) MoveBlobs(ctx context.Context, from []core.PackID, to core.PackContents) error {
	return m.before.then("MoveBlobs", func() error { return m.MetaStore.MoveBlobs(ctx, from, to) })
}

func (m hookedMeta) RetirePacks(ctx context.Context, packs []core.PackID, from core.PackState) ([]core.PackID, error) {
	return after(m.before, "RetirePacks", func() ([]core.PackID, error) { return m.MetaStore.RetirePacks(ctx, packs, from) })
}

func (m hookedMeta) ForgetPacks(ctx context.Context, packs []core.PackID) error {
	return m.before.then("ForgetPacks", func() error { return m.MetaStore.ForgetPacks(ctx, packs) })
}

func (m hookedMeta) RaiseGeneration(ctx context.Context, to int64) error {
	return m.before.then("RaiseGeneration", func() error { return m.MetaStore.RaiseGeneration(ctx, to) })
}

func (m hookedMeta) Leases(ctx context.Context, now time.Time) ([]core.Lease, error) {
	return after(m.before, "Leases", func() ([]core.Lease, error) { return m.MetaStore.Leases(ctx, now) })
}

type hookedBackend struct {
	core.BlobBackend
	before hook
}

func (b hookedBackend) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	if strings.HasPrefix(string(key), string(blobs.MarkPrefix)) {
		return b.BlobBackend.Get(ctx, key, offset, into)
	}
	return b.before.then("Get", func() error { return b.BlobBackend.Get(ctx, key, offset, into) })
}

func (b hookedBackend) Put(ctx context.Context, key core.Key, data []byte) error {
	return b.before.then("Put", func() error { return b.BlobBackend.Put(ctx, key, data) })
}

func (b hookedBackend) Delete(ctx context.Context, key core.Key) error {
	return b.before.then("Delete", func() error { return b.BlobBackend.Delete(ctx, key) })
}

func (b hookedBackend) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	if err := b.before("List"); err != nil {
		return func(yield func(core.Object, error) bool) { yield(core.Object{}, err) }
	}
	return b.BlobBackend.List(ctx, prefix)
}
