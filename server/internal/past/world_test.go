package past

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

var (
	root  = core.NodeID{0xaa}
	start = time.Date(2026, 1, 2, 3, 4, 0, 0, time.UTC)
)

// model is a whole tree, with its deleted nodes.
type model map[core.NodeID]core.Node

func (m model) live(id core.NodeID) bool {
	n, ok := m[id]
	return id == root || ok && !n.Deleted
}

func (m model) path(id core.NodeID) core.Path {
	if n, ok := m[id]; ok {
		return m.path(n.Parent).Join(n.Name)
	}
	return ""
}

func (m model) below(id, folder core.NodeID) bool {
	n, ok := m[id]
	return ok && (n.Parent == folder || m.below(n.Parent, folder))
}

func (m model) ids() []core.NodeID { return slices.SortedFunc(maps.Keys(m), core.NodeID.Compare) }

// at returns the live node at a path, or the zero ID.
func (m model) at(path core.Path) core.NodeID {
	for id := range m {
		if m.live(id) && strings.EqualFold(string(m.path(id)), string(path)) {
			return id
		}
	}
	return core.NodeID{}
}

// String lists the live nodes, as in "d/ d/f=1".
func (m model) String() string {
	var listed []string
	for id, n := range m {
		switch {
		case n.Deleted:
		case n.Kind == core.KindDir:
			listed = append(listed, string(m.path(id))+"/")
		default:
			listed = append(listed, fmt.Sprintf("%s=%c", m.path(id), n.Version.Manifest[0]))
		}
	}
	slices.Sort(listed)
	return strings.Join(listed, " ")
}

// flaw says why the model is not a tree, if it is not.
func (m model) flaw() string {
	taken := map[core.Slot]bool{}
	for _, n := range m {
		for above, steps := n, 0; above.Parent != root; steps++ {
			if above = m[above.Parent]; above.Kind != core.KindDir || steps > len(m) {
				return n.Name + " does not lead to the root"
			}
		}
		if !n.Deleted {
			if taken[commit.SlotOf(n.Place)] || !m.live(n.Parent) || names.Check(n.Name) != nil {
				return n.Name + " has a taken name, a bad one, or a deleted folder"
			}
			taken[commit.SlotOf(n.Place)] = true
		}
	}
	return ""
}

// world is a store that keeps the whole tree of every commit.
type world struct {
	Store // for what only a Snapshot reads, which the server's tests cover

	t       *testing.T
	space   core.Space
	trees   []model // by Seq
	commits []core.CommitRecord
	damaged core.BlobID
	device  core.DeviceID
	clock   time.Time
	made    int
}

func newWorld(t *testing.T) *world {
	return &world{t: t, space: core.Space{Root: root}, trees: []model{{}}, clock: start}
}

func (w *world) now() model     { return w.trees[len(w.trees)-1] }
func (w *world) reader() Reader { return NewReader(w, w.space) }

func (w *world) Space(context.Context, core.SpaceID) (core.Space, error) { return w.space, nil }

func (w *world) ReadTree(_ context.Context, _ core.SpaceID, query core.TreeQuery) (view core.TreeView, _ error) {
	for _, n := range w.now() {
		if slot := commit.SlotOf(n.Place); !n.Deleted && slices.Contains(query.Slots, slot) {
			view.Nodes = append(view.Nodes, core.SlottedNode{Node: n, Key: slot.Key})
		}
	}
	return view, nil
}

func (w *world) ListNodes(_ context.Context, _ core.SpaceID, query core.NodeQuery) (core.NodePage, error) {
	order := func(a, b core.Node) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), a.ID.Compare(b.ID)) }
	nodes := slices.DeleteFunc(slices.SortedFunc(maps.Values(w.now()), order), func(n core.Node) bool {
		return order(n, core.Node{ID: query.After.Node, Seq: query.After.Seq}) <= 0 || query.OnlyDeleted && !n.Deleted
	})
	return core.NodePage{Space: w.space, Nodes: nodes[:min(len(nodes), query.Limit)]}, nil
}

func (w *world) NodeHistory(_ context.Context, _ core.SpaceID, id core.NodeID) (states []core.Node, _ error) {
	for seq, tree := range slices.Backward(w.trees) {
		if n, ok := tree[id]; ok && n.Seq == int64(seq) {
			states = append(states, n)
		}
	}
	return states, nil
}

func (w *world) NodesAt(_ context.Context, _ core.SpaceID, seq int64, ids []core.NodeID) (states []core.Node, _ error) {
	if len(ids) > core.MaxRecords {
		w.t.Fatalf("asked for %d nodes at once", len(ids))
	}
	for _, id := range slices.Backward(ids) {
		if n, ok := w.trees[min(seq, w.space.Head.Seq)][id]; ok {
			states = append(states, n)
		}
	}
	return states, nil
}

func (w *world) ListCommits(_ context.Context, _ core.SpaceID, after int64, limit int) ([]core.CommitRecord, error) {
	return w.commits[after:min(int(after)+limit, len(w.commits))], nil
}

// Checkpoints names every commit by its number.
func (w *world) Checkpoints(context.Context, core.SpaceID) (all []core.Checkpoint, _ error) {
	for seq := range w.space.Head.Seq + 1 {
		all = append(all, core.Checkpoint{Name: fmt.Sprint(seq), Seq: seq})
	}
	return all, nil
}

func (w *world) FindBlobs(_ context.Context, _ core.SpaceID, _ core.BlobKind, ids []core.BlobID) (found []core.BlobEntry, _ error) {
	for _, id := range ids {
		found = append(found, core.BlobEntry{ID: id, Damaged: id == w.damaged})
	}
	return found, nil
}

func (w *world) DeviceNames(context.Context, []core.DeviceID) (map[core.DeviceID]string, error) {
	return map[core.DeviceID]string{w.device: "laptop"}, nil
}

func (w *world) stamp() commit.Stamp {
	w.clock = w.clock.Add(time.Second)
	return commit.Stamp{Device: w.device, Now: w.clock}
}

func (w *world) apply(change core.ChangeSet) {
	w.t.Helper()
	next := maps.Clone(w.now())
	for _, n := range change.Nodes {
		if next[n.ID].Seq == change.Seq {
			w.t.Fatalf("%s is in a commit twice", n.Name)
		}
		next[n.ID] = n.Node
	}
	if flaw := next.flaw(); flaw != "" {
		w.t.Fatalf("after %s: %s", w.now(), flaw)
	}
	w.trees = append(w.trees, next)
	w.commits = append(w.commits, core.CommitRecord{Seq: change.Seq, Time: change.Time, Device: change.Device})
	w.space.Head.Seq, w.space.Head.Time, w.space.Tally = change.Seq, change.Time, change.Tally
}

// save commits the differences to a tree.
func (w *world) save(next model) {
	var edits []commit.Edit
	for id, n := range next {
		if was := w.now()[id]; was != n {
			edits = append(edits, commit.Edit{Before: &was, After: &n})
		}
	}
	w.apply(commit.Record(w.stamp(), w.space, edits))
}

func (w *world) newID() (id [16]byte) {
	w.made++
	return [16]byte{byte(w.made), byte(w.made >> 8), 1}
}

func (w *world) version(content byte) core.Version {
	return core.Version{ID: w.newID(), Manifest: core.BlobID{content}, Size: int64(content), Device: w.device}
}

func (m model) remove(top core.NodeID) {
	for id, n := range m {
		if id == top || m.below(id, top) {
			n.Deleted = true
			m[id] = n
		}
	}
}

// do makes a commit of each part of a script, between semicolons. Its words are
// "dir/" to make a folder, "file=C" to write one byte, "from>to" to move and "-path" to delete.
func (w *world) do(script string) *world {
	for part := range strings.SplitSeq(script, ";") {
		next := maps.Clone(w.now())
		placeOf := func(path string) core.Place {
			dir, name := core.Path(path).Split()
			if dir == "" {
				return core.Place{Parent: root, Name: name}
			}
			return core.Place{Parent: next.at(dir), Name: name}
		}
		for word := range strings.FieldsSeq(part) {
			n := core.Node{ID: w.newID(), Kind: core.KindFile}
			if path, ok := strings.CutPrefix(word, "-"); ok {
				next.remove(next.at(core.Path(path)))
				continue
			}
			if from, to, ok := strings.Cut(word, ">"); ok {
				n = next[next.at(core.Path(from))]
				n.Place = placeOf(to)
			} else if path, content, ok := strings.Cut(word, "="); ok {
				n = cmp.Or(next[next.at(core.Path(path))], n)
				n.Place, n.Version = placeOf(path), w.version(content[0])
			} else {
				n.Kind, n.Place = core.KindDir, placeOf(strings.TrimSuffix(word, "/"))
			}
			next[n.ID] = n
		}
		w.save(next)
	}
	return w
}

func (w *world) carryOut(p Plan, err error) (api.Outcome, error) {
	w.t.Helper()
	if err != nil {
		return api.Outcome{}, err
	}
	change, err := w.reader().Commit(w.t.Context(), p, w.stamp())
	if err == nil && !p.IsEmpty() {
		w.apply(change)
	}
	return p.Outcome(w.space.Head), err
}

func (w *world) rewind(path core.Path, seq int) (api.Outcome, error) {
	w.t.Helper()
	return w.carryOut(w.reader().Rewind(w.t.Context(), api.Rewind{Path: path, Checkpoint: fmt.Sprint(seq)}, "pc"))
}

func (w *world) restore(id core.NodeID, request api.Restore) (api.Outcome, error) {
	w.t.Helper()
	return w.carryOut(w.reader().Restore(w.t.Context(), id, request, "pc"))
}

func (w *world) find(path core.Path) core.NodeID {
	w.t.Helper()
	found, err := w.reader().Lookup(w.t.Context(), path)
	if err != nil {
		w.t.Fatal(err)
	}
	return found.Node
}

// expect checks the tree, or else that a refusal says what follows "!".
func (w *world) expect(err error, want string) {
	w.t.Helper()
	if saying, refused := strings.CutPrefix(want, "!"); refused {
		if api.CodeOf(err) == "" || !strings.Contains(err.Error(), saying) {
			w.t.Errorf("got %v, want a refusal with %q", err, saying)
		}
		return
	}
	if got := strings.ReplaceAll(w.now().String(), " (conflict, pc, 2026-01-02 03-04", "(!"); err != nil || got != want {
		w.t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
