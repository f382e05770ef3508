package engine

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// archive is a server that has empty files in P, a hundred to a folder, and accepts anything.
type archive struct {
	Remote
	head  core.Position
	nodes []core.Node
}

var emptyManifest = core.Blob{Kind: core.BlobManifest, ID: core.HashBlob(manifest.Manifest{}.Encode()), Data: manifest.Manifest{}.Encode()}

func newArchive(root core.NodeID, files int) *archive {
	a := &archive{head: core.Position{Epoch: core.NewID[core.Epoch]()}}
	add := func(parent core.NodeID, name string, kind core.Kind, version core.Version) core.NodeID {
		id := core.NewID[core.NodeID]()
		a.nodes = append(a.nodes, core.Node{ID: id, Place: core.Place{Parent: parent, Name: name}, Kind: kind, Version: version})
		return id
	}
	top := add(root, "P", core.KindDir, core.Version{})
	for i := range files / 100 {
		folder := add(top, fmt.Sprint(i), core.KindDir, core.Version{})
		for j := range 100 {
			add(folder, fmt.Sprint(j, ".exr"), core.KindFile, core.Version{ID: core.NewID[core.VersionID](), Manifest: emptyManifest.ID, ModTime: 1})
		}
	}
	return a
}

func (a *archive) Tree(context.Context) (Changes, error) {
	return Changes{Head: a.head, Nodes: a.nodes}, nil
}

func (a *archive) Changes(context.Context, int64, core.CommitID, bool) (Changes, error) {
	return Changes{Head: a.head}, nil
}

func (a *archive) Commit(_ context.Context, commit api.Commit, _ core.CommitID) (core.Position, error) {
	a.head.Seq, a.head.Commit = a.head.Seq+1, commit.ID
	return a.head, nil
}

func (*archive) Download(_ context.Context, _ core.BlobKind, _ []core.BlobID, each func(core.Blob) error) error {
	return each(emptyManifest)
}

func (*archive) Space(context.Context) (api.Space, error)                      { return api.Space{}, nil }
func (*archive) Missing(context.Context, []core.BlobID) ([]core.BlobID, error) { return nil, nil }
func (*archive) Upload(context.Context, []core.Blob) error                     { return nil }

type forgetful struct{}

func (forgetful) Load(context.Context) (tree.Rows, Journal, error) {
	return tree.Rows{}, Journal{}, nil
}
func (forgetful) Save(context.Context, Update) error { return nil }
func (forgetful) FindChunks(context.Context, []core.BlobID) (map[core.BlobID]ChunkSpot, error) {
	return map[core.BlobID]ChunkSpot{}, nil
}

// rig is an engine that has heard of an archive, and has fetched nothing yet.
type rig struct {
	*Engine
	tb    testing.TB
	user  memfs.User
	files int
}

func newRig(tb testing.TB, files int) rig {
	disk, root := memfs.New(memfs.Options{Now: func() time.Time { return time.Now().Add(-time.Hour) }}), core.NewID[core.NodeID]()
	r := rig{tb: tb, user: disk.User(), files: files}
	r.must(disk.Mkdir(names.Private))
	var err error
	r.Engine, err = Open(tb.Context(), Config{
		Disk: disk, Remote: newArchive(root, files), State: forgetful{}, Root: root, Log: hclog.NewNullLogger(), Now: time.Now,
		NewID: func() [16]byte { return core.NewID[core.NodeID]() }, CheckFolder: func() error { return nil }, Schedule: func(job func()) { job() },
	})
	r.must(err)
	r.must(r.CatchUp(tb.Context()))
	return r
}

func (r rig) must(err error) {
	if err != nil {
		r.tb.Fatal(err)
	}
}

func (r rig) settle() {
	for busy := true; busy; busy = r.Busy() {
		r.must(r.Round(r.tb.Context()))
	}
}

func (r rig) write(path core.Path, content string) {
	r.must(r.user.WriteFile(path, []byte(content)))
	r.Notice(core.Hint{Path: path})
}

func (r rig) unpin() { r.must(r.Unpin(r.tb.Context(), "P")) }

func (r rig) pin(path core.Path) { r.must(r.Pin(r.tb.Context(), path)) }

// waysToStayAway keep most of an archive off the disk.
var waysToStayAway = []struct {
	name    string
	arrange func(rig)
}{
	{"cloud-only", rig.unpin},
	{"cloud-only but for a file in each folder", func(r rig) {
		r.unpin()
		r.settle()
		for i := range r.files / 100 {
			r.pin(core.Path(fmt.Sprintf("P/%d/0.exr", i)))
			r.settle()
		}
	}},
	{"ignored files", func(r rig) { r.write(names.Rules, "*.exr") }},
	{"an ignored folder", func(r rig) { r.write(names.Rules, "P") }},
	{"an ignored folder that is here too", func(r rig) {
		r.write(names.Rules, "P")
		r.write("P/mine", "")
	}},
}

// Each round and each report reads the whole agenda.
func TestWhatStaysAwayIsOffTheAgenda(t *testing.T) {
	for _, way := range waysToStayAway {
		r := newRig(t, 500)
		way.arrange(r)
		r.settle()
		r.write("doc", "saved")
		r.must(r.look(t.Context()))
		if waiting, here := r.trees.Agenda.Len(), r.trees.SyncedFiles(); waiting != 1 || here > 5 {
			t.Errorf("%s: %d nodes are on the agenda after one save, and %d files are here", way.name, waiting, here)
		}
	}
}

func BenchmarkSaveBesideWhatStaysAway(b *testing.B) {
	for _, way := range waysToStayAway {
		for _, files := range []int{100, 100_000} {
			b.Run(fmt.Sprint(way.name, "/", files), func(b *testing.B) {
				r := newRig(b, files)
				way.arrange(r)
				r.settle()
				for i := 0; b.Loop(); i++ {
					r.write("doc", fmt.Sprint(i))
					r.settle()
					r.Report()
				}
			})
		}
	}
}

func BenchmarkPinAndUnpin(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			r := newRig(b, files)
			for b.Loop() {
				r.pin("P")
				r.settle()
				r.unpin()
				r.settle()
			}
			if evicted := r.Tally().Evicted; evicted < b.N*files {
				b.Fatalf("only %d files came and went", evicted)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*files), "µs/file")
		})
	}
}
