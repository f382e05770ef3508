package commit

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// IDs in these tests are short labels, so that cases and failures can be read.
func label[I ~[16]byte](text string) (id I) {
	var raw [16]byte
	copy(raw[:], text)
	return I(raw)
}

func labelOf[I ~[16]byte](id I) string {
	raw := [16]byte(id)
	return strings.TrimRight(string(raw[:]), "\x00")
}

var (
	root          = label[core.NodeID]("root")
	knownManifest = core.BlobEntry{Kind: core.BlobManifest, ID: core.BlobID{1}, Size: 42}
	start         = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
)

// parseOps reads operations separated by semicolons. A place is parent/name.
//
//	mkdir NODE TO; create NODE TO VERSION; update NODE BASE VERSION; move NODE FROM TO; delete NODE [BASE]
//
// A version whose label ends in ? names a manifest that the space lacks.
func parseOps(text string) []api.Op {
	place := func(word string) core.Place {
		parent, name, _ := strings.Cut(word, "/")
		return core.Place{Parent: label[core.NodeID](parent), Name: name}
	}
	version := func(word string) api.NewVersion {
		v := api.NewVersion{ID: label[core.VersionID](word), Manifest: knownManifest.ID}
		if strings.HasSuffix(word, "?") {
			v.Manifest = core.BlobID{2}
		}
		return v
	}
	var ops []api.Op
	for line := range strings.SplitSeq(text, ";") {
		words := append(strings.Fields(line), "")
		op := api.Op{Kind: api.OpKind(words[0]), Node: label[core.NodeID](words[1])}
		switch op.Kind {
		case api.OpMkdir:
			op.To = place(words[2])
		case api.OpCreate:
			op.To, op.Version = place(words[2]), version(words[3])
		case api.OpUpdate:
			op.Base, op.Version = label[core.VersionID](words[2]), version(words[3])
		case api.OpMove:
			op.From, op.To = place(words[2]), place(words[3])
		case api.OpDelete:
			op.Base = label[core.VersionID](words[2])
		}
		ops = append(ops, op)
	}
	return ops
}

// world is a store that answers exactly what a query asks, and nothing more.
type world struct {
	space    core.Space
	nodes    map[core.NodeID]core.Node
	versions map[core.VersionID]bool
}

func newWorld() *world {
	return &world{
		space:    core.Space{Root: root, Head: core.Position{Epoch: label[core.Epoch]("epoch")}},
		nodes:    map[core.NodeID]core.Node{},
		versions: map[core.VersionID]bool{},
	}
}

func (w *world) read(query core.TreeQuery) core.TreeView {
	view := core.TreeView{Space: w.space, Children: map[core.NodeID]int{}}
	found := map[core.NodeID]bool{}
	for _, id := range query.Nodes {
		for n, ok := w.nodes[id]; ok && !found[n.ID]; n, ok = w.nodes[n.Parent] {
			found[n.ID] = true
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(w.nodes), core.NodeID.Compare) {
		n := core.SlottedNode{Node: w.nodes[id], Key: names.Fold(w.nodes[id].Name)}
		if found[id] || !n.Deleted && slices.Contains(query.Slots, storedSlot(n)) {
			view.Nodes = append(view.Nodes, n)
		}
		if !n.Deleted && slices.Contains(query.Folders, n.Parent) {
			view.Children[n.Parent]++
		}
	}
	order := rand.New(rand.NewPCG(uint64(w.space.Head.Seq), 0))
	order.Shuffle(len(view.Nodes), func(i, j int) { view.Nodes[i], view.Nodes[j] = view.Nodes[j], view.Nodes[i] })
	for _, id := range query.Versions {
		if w.versions[id] {
			view.Versions = append(view.Versions, id)
		}
	}
	return view
}

func (w *world) commit(t *testing.T, ops []api.Op) (core.ChangeSet, []api.Conflict) {
	t.Helper()
	if err := Check(ops); err != nil {
		t.Fatal(err)
	}
	query := Query(ops)
	view := w.read(query)
	for Widen(&query, view) {
		view = w.read(query)
	}
	var manifests []core.BlobEntry
	if slices.Contains(Manifests(ops), knownManifest.ID) {
		manifests = append(manifests, knownManifest)
	}
	request := Request{Stamp: Stamp{ID: label[core.CommitID]("commit"), Device: label[core.DeviceID]("device"), Now: start}, Ops: ops}
	change, conflicts := Decide(request, view, manifests)
	if conflicts != nil {
		return change, conflicts
	}
	for _, n := range change.Nodes {
		if n.Key != names.Fold(n.Name) || n.Seq != change.Seq || w.nodes[n.ID].Seq == change.Seq {
			t.Fatalf("a node is in the change set twice, or with the wrong key or number: %+v", n)
		}
		w.nodes[n.ID], w.versions[n.Version.ID] = n.Node, true
	}
	w.space.Head.Seq, w.space.Head.Time = change.Seq, change.Time
	return change, nil
}

func (w *world) mustCommit(t *testing.T, text string) core.ChangeSet {
	t.Helper()
	change, conflicts := w.commit(t, parseOps(text))
	if conflicts != nil {
		t.Fatalf("%s: %+v", text, conflicts)
	}
	return change
}

// paths lists the live nodes, as in "d/ d/f@v1".
func paths(nodes map[core.NodeID]core.Node) string {
	var listed []string
	for _, n := range nodes {
		path := n.Name + "/"
		if n.Kind == core.KindFile {
			path = n.Name + "@" + labelOf(n.Version.ID)
		}
		for above := n; above.Parent != root; {
			above = nodes[above.Parent]
			path = above.Name + "/" + path
		}
		if !n.Deleted {
			listed = append(listed, path)
		}
	}
	slices.Sort(listed)
	return strings.Join(listed, " ")
}
