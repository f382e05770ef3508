package storetest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// second returns a time on a clock far from the real one, which a store must not read.
func second(n int64) time.Time {
	return time.Date(2001, 2, 3, 4, 5, 6, 789_012_000, time.UTC).Add(time.Duration(n) * time.Second)
}

// oddText must be stored as it is, and never read as a query or a pattern.
const oddText = `Zoë 日本語 🎨 '; "%_\ $1 ?`

var someTally = core.Tally{Files: 1<<33 + 1, Bytes: 1<<50 + 2, RunFrom: 3, RunFiles: 4, RunTime: second(5)}

func newAccount(name string) (core.User, core.Space) {
	space := core.Space{
		ID:   core.NewID[core.SpaceID](),
		Root: core.NewID[core.NodeID](),
		Head: core.Position{Epoch: core.NewID[core.Epoch]()},
	}
	return core.User{ID: core.NewID[core.UserID](), Name: name, PasswordHash: "hash of " + name, Space: space.ID, Created: second(0)}, space
}

func newDevice(user core.UserID, created time.Time) core.Device {
	id := core.NewID[core.DeviceID]()
	token := core.TokenHash(core.HashBlob(id[:]))
	return core.Device{ID: id, User: user, Name: oddText, Token: token, Created: created, LastUsed: created.Add(time.Second)}
}

// fixture is one account with a device, and what its space should look like.
type fixture struct {
	t      T
	store  core.MetaStore
	user   core.User
	device core.Device
	space  core.Space
}

func newFixture(t T, store core.MetaStore, name string) *fixture {
	t.Helper()
	f := &fixture{t: t, store: store}
	f.user, f.space = newAccount(name)
	f.device = newDevice(f.user.ID, second(0))
	must(t, store.CreateUser(t.Context(), f.user, f.space))
	must(t, store.CreateDevice(t.Context(), f.device))
	return f
}

// node lets a case change a node, and lets a commit stamp it, in place.
type node = *core.SlottedNode

func dir(parent core.NodeID, name string) node {
	n := &core.SlottedNode{Node: core.Node{ID: core.NewID[core.NodeID](), Kind: core.KindDir}}
	return move(n, parent, name)
}

func (f *fixture) file(parent core.NodeID, name string) node {
	n := dir(parent, name)
	n.Kind = core.KindFile
	return f.edit(n)
}

func (f *fixture) files(parent core.NodeID, count int) []node {
	nodes := make([]node, count)
	for i := range nodes {
		nodes[i] = f.file(parent, fmt.Sprint("File ", i))
	}
	return nodes
}

func (f *fixture) edit(n node) node {
	id := core.NewID[core.VersionID]()
	n.Version = core.Version{
		ID: id, Previous: n.Version.ID, Manifest: core.HashBlob(id[:]),
		Size: n.Version.Size + 1<<37, ModTime: 1_700_000_000_123_456_789, Exec: !n.Version.Exec,
		Device: f.device.ID, Epoch: f.space.Head.Epoch,
	}
	return n
}

func move(n node, parent core.NodeID, name string) node {
	n.Parent, n.Name, n.Key = parent, name, strings.ToLower(name)
	return n
}

func remove(n node) node {
	n.Deleted = true
	return n
}

func slotOf(n node) core.Slot { return core.Slot{Parent: n.Parent, Key: n.Key} }

// change returns the space's next commit, and stamps the nodes with it.
func (f *fixture) change(nodes ...node) core.ChangeSet {
	seq := f.space.Head.Seq + 1
	change := core.ChangeSet{
		Commit: core.NewID[core.CommitID](), Seq: seq, Epoch: f.space.Head.Epoch, Time: second(seq), Device: f.device.ID,
		Tally: f.space.Tally,
	}
	for _, n := range nodes {
		n.Seq, n.Changed = change.Seq, change.Time
		change.Nodes = append(change.Nodes, *n)
	}
	return change
}

func positionOf(change core.ChangeSet) core.Position {
	return core.Position{Epoch: change.Epoch, Seq: change.Seq, Commit: change.Commit, Time: change.Time}
}

func (f *fixture) apply(change core.ChangeSet) error {
	err := f.store.Apply(f.t.Context(), f.space.ID, change)
	if err == nil {
		f.space.Head, f.space.Tally = positionOf(change), change.Tally
	}
	return err
}

func (f *fixture) commit(nodes ...node) core.Position {
	f.t.Helper()
	must(f.t, f.apply(f.change(nodes...)))
	return f.space.Head
}

func (f *fixture) resetEpoch() {
	f.t.Helper()
	f.space.Head.Epoch = core.NewID[core.Epoch]()
	must(f.t, f.store.SetEpoch(f.t.Context(), f.space.ID, f.space.Head.Epoch))
}

func (f *fixture) list(query core.NodeQuery) []core.Node {
	f.t.Helper()
	page, err := f.store.ListNodes(f.t.Context(), f.space.ID, query)
	must(f.t, err)
	wantEqual(f.t, "the page's space", page.Space, f.space)
	return page.Nodes
}

// wantNodes checks the space's head and the present state of all its nodes.
func (f *fixture) wantNodes(nodes ...node) {
	f.t.Helper()
	wantEqual(f.t, "the space's nodes", f.list(core.NodeQuery{Limit: len(nodes) + 10, Deleted: true}), inFeedOrder(nodes...))
}

func (f *fixture) wantHistory(id core.NodeID, want ...core.Node) {
	f.t.Helper()
	got, err := f.store.NodeHistory(f.t.Context(), f.space.ID, id)
	must(f.t, err)
	wantEqual(f.t, "the node's history", got, want)
}

// view is what a case expects of a [core.TreeView].
type view struct {
	nodes    []node
	children map[core.NodeID]int
	versions []core.VersionID
}

func (f *fixture) wantView(query core.TreeQuery, expected view) {
	f.t.Helper()
	got, err := f.store.ReadTree(f.t.Context(), f.space.ID, query)
	must(f.t, err)
	want := core.TreeView{Space: f.space, Children: expected.children, Versions: slices.Clone(expected.versions)}
	for _, n := range expected.nodes {
		want.Nodes = append(want.Nodes, *n)
	}
	for _, v := range []core.TreeView{got, want} {
		slices.SortFunc(v.Nodes, func(a, b core.SlottedNode) int { return a.ID.Compare(b.ID) })
		slices.SortFunc(v.Versions, core.VersionID.Compare)
	}
	wantEqual(f.t, "the view of the tree", got, want)
}

func newEntries(kind core.BlobKind, label string, count int) []core.BlobEntry {
	entries := make([]core.BlobEntry, count)
	for i := range entries {
		n := int64(i)
		entries[i] = core.BlobEntry{Kind: kind, ID: core.HashBlob(fmt.Append(nil, label, i)), Offset: 16 + 100*n, Length: 90 + n%7, Size: 1<<37 + n}
	}
	return entries
}

func blobIDs(entries []core.BlobEntry) []core.BlobID {
	ids := make([]core.BlobID, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID
	}
	return ids
}

func (f *fixture) newPack() core.Pack {
	return core.Pack{ID: core.NewID[core.PackID](), Space: f.space.ID, Size: 8 << 20, Created: second(0)}
}

func inPack(pack core.PackID, entries []core.BlobEntry) []core.BlobEntry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Pack = pack
	}
	return entries
}

// upload indexes entries in a new pack, and returns them as placed in it.
func (f *fixture) upload(entries []core.BlobEntry) []core.BlobEntry {
	f.t.Helper()
	pack := f.beginPack()
	must(f.t, f.store.IndexPack(f.t.Context(), core.PackContents{Pack: pack.ID, Entries: entries, At: second(1)}))
	return inPack(pack.ID, entries)
}

// wantBlobs checks that FindBlobs and TouchBlobs both find exactly want.
func (f *fixture) wantBlobs(kind core.BlobKind, ids []core.BlobID, want []core.BlobEntry) {
	f.t.Helper()
	byID := func(entries []core.BlobEntry) []core.BlobEntry {
		return slices.SortedFunc(slices.Values(entries), func(a, b core.BlobEntry) int { return a.ID.Compare(b.ID) })
	}
	got, err := f.store.FindBlobs(f.t.Context(), f.space.ID, kind, ids)
	must(f.t, err)
	wantEqual(f.t, "FindBlobs", byID(got), byID(want))
	for _, at := range []time.Time{second(2), second(0)} {
		got, err = f.store.TouchBlobs(f.t.Context(), f.space.ID, kind, ids, at)
		must(f.t, err)
		wantEqual(f.t, "TouchBlobs", byID(got), byID(want))
	}
}
