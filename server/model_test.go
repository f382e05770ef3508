package server_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// model is a client's whole tree, with what was deleted. The root is 0.
type model map[int]modelNode

type modelNode struct {
	parent int
	name   string
	text   string // empty for a folder
	live   bool
}

func (m model) path(id int) core.Path {
	if id == 0 {
		return ""
	}
	return m.path(m[id].parent).Join(m[id].name)
}

func (m model) where(wanted func(modelNode) bool) []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(id int) bool { return !m[id].live || !wanted(m[id]) })
}

func (m model) children(folder int) []int {
	return m.where(func(n modelNode) bool { return n.parent == folder })
}

func (m model) holder(at modelNode) int {
	return cmp.Or(m.where(func(n modelNode) bool { return n.parent == at.parent && n.name == at.name })...)
}

// land puts a node in place and brings back the folders above it, if they all fit.
func (m model) land(id int, n modelNode) bool {
	n.live, m[id] = true, modelNode{parent: n.parent}
	for at, state := id, n; at != 0; at, state = state.parent, m[state.parent] {
		if holder := m.holder(state); holder != 0 && holder != at || state.parent == id {
			return false
		}
		state.live = true
		m[at] = state
	}
	return true
}

// step is a change that a client made to one node of its own tree.
type step struct {
	kind          api.EditKind
	id            int
	before, after modelNode
}

// author is a client that edits the tree of the version that it last read.
type author struct {
	*rand.Rand
	tree     model
	ids      map[int]core.NodeID // of what has been committed
	fresh    func() int
	edits    []api.Edit
	subjects []int
	steps    []step
}

func (a *author) pick(ids []int) int { return append(ids, 0)[a.IntN(len(ids)+1)] }

func (a *author) edit() {
	id := a.pick(a.tree.where(func(modelNode) bool { return true }))
	to := modelNode{parent: a.pick(a.tree.where(func(n modelNode) bool { return n.text == "" })), name: string(rune('a' + a.IntN(4)))}
	n, text, toPath := a.tree[id], fmt.Sprint("text ", a.fresh()), a.tree.path(to.parent).Join(to.name)
	e := api.Edit{Kind: []api.EditKind{api.EditMkdir, api.EditCreate, api.EditSetContent, api.EditMove, api.EditDelete}[a.IntN(5)], Path: a.tree.path(id)}
	if known, ok := a.ids[id]; ok && a.IntN(3) == 0 {
		e.Path, e.Node = "", known
	}
	switch {
	case e.Kind == api.EditMkdir:
		id, n, e = a.fresh(), to, api.Edit{Kind: e.Kind, Path: toPath}
	case e.Kind == api.EditCreate:
		id, n, e = a.fresh(), modelNode{parent: to.parent, name: to.name, text: text}, api.Edit{Kind: e.Kind, Path: toPath, Content: []byte(text)}
	case e.Kind == api.EditSetContent && n.text != "":
		n.text, e.Content = text, []byte(text)
	case e.Kind == api.EditMove && id != 0:
		n.parent, n.name, e.To = to.parent, to.name, toPath
	case e.Kind != api.EditDelete || id == 0:
		return
	}
	if next := maps.Clone(a.tree); e.Kind == api.EditDelete {
		a.delete(id)
	} else if next.land(id, n) {
		a.steps, a.tree = append(a.steps, step{e.Kind, id, a.tree[id], n}), next
	} else {
		return
	}
	a.edits, a.subjects = append(a.edits, e), append(a.subjects, id)
}

func (a *author) delete(id int) {
	for _, child := range a.tree.children(id) {
		a.delete(child)
	}
	n := a.tree[id]
	a.steps = append(a.steps, step{kind: api.EditDelete, id: id, before: n})
	n.live = false
	a.tree[id] = n
}

// syncUp makes a client's steps on the head by the rules of sync, or returns nil if one clashes.
func syncUp(steps []step, base, head model) (result model, shared map[int]int) {
	result, shared = maps.Clone(head), map[int]int{}
	for _, s := range steps {
		s.before.parent, s.after.parent = cmp.Or(shared[s.before.parent], s.before.parent), cmp.Or(shared[s.after.parent], s.after.parent)
		n, theirs := result[s.id], head.holder(s.after)
		inPlace, unedited := n.parent == s.before.parent && n.name == s.before.name, n.text == s.before.text
		stays := !slices.ContainsFunc(steps, func(later step) bool { return later.id == s.id && later.kind != api.EditMkdir })
		fits := true
		switch {
		case s.kind == api.EditMkdir && stays && theirs != 0 && head[theirs].text == "" && !base[theirs].live:
			shared[s.id] = theirs
		case s.kind == api.EditMkdir, s.kind == api.EditCreate:
			fits = result.land(s.id, s.after)
		case s.kind == api.EditSetContent:
			n.text = s.after.text
			fits = unedited && result.land(s.id, n)
		case s.kind == api.EditMove:
			n.parent, n.name = s.after.parent, s.after.name
			fits = n.live && inPlace && result.land(s.id, n)
		case n.live:
			fits, n.live = inPlace && unedited && len(result.children(s.id)) == 0, false
			result[s.id] = n
		}
		if !fits {
			return nil, nil
		}
	}
	return result, shared
}

// world is a space beside its model at every version.
type world struct {
	*client
	*rand.Rand
	versions []string
	trees    []model
	ids      map[int]core.NodeID
	counter  int
	refusals int
}

// write sends random edits on a recent version, and expects what the model says of them.
func (w *world) write() {
	at, last := max(len(w.trees)-1-w.IntN(4), 0), len(w.trees)-1
	a := author{Rand: w.Rand, tree: maps.Clone(w.trees[at]), ids: w.ids, fresh: func() int { w.counter++; return w.counter }}
	for count := 1 + w.IntN(5); len(a.edits) < count; {
		a.edit()
	}
	want, shared := syncUp(a.steps, w.trees[at], w.trees[last])
	got := w.writeOn(w.versions[at], "", a.edits...)
	if want == nil {
		got.refused(api.CodeConflict, "as it is now")
		expect(w.client, w.version(), w.versions[last])
		w.refusals++
		return
	}
	written := decode[api.Written](got)
	for i, id := range a.subjects {
		id = cmp.Or(shared[id], id)
		w.ids[id] = cmp.Or(w.ids[id], written.Nodes[i])
		expect(w.client, written.Nodes[i], w.ids[id])
	}
	w.versions, w.trees = append(w.versions, string(written.Version)), append(w.trees, want)
}

func (w *world) checkTree(name string, m model, between func()) {
	var got, want []string
	listing := w.all(fmt.Sprintf("versions/%s/tree?limit=%d", name, 1+w.IntN(9)), between)
	for _, n := range listing.Nodes {
		text := ""
		if n.Kind == core.KindFile {
			text = w.file(string(listing.Version), n.Path).is(http.StatusOK).Body.String()
		}
		got = append(got, fmt.Sprint(n.Path, n.ID, text))
	}
	for _, id := range m.where(func(modelNode) bool { return true }) {
		want = append(want, fmt.Sprint(m.path(id), w.ids[id], m[id].text))
	}
	w.expectSame(got, want)
}

func (w *world) checkDiff(from, to int) {
	var got, want []string
	was, is := w.trees[from], w.trees[to]
	for _, d := range w.all(fmt.Sprintf("diff?from=%s&to=%s&limit=%d", w.versions[from], w.versions[to], 1+w.IntN(3)), w.write).Changes {
		got = append(got, summary(d))
	}
	for id := range w.ids {
		a, b := was[id], is[id]
		d := api.Difference{Change: api.Moved, Entry: api.Entry{Path: is.path(id)}}
		switch {
		case a == b, !a.live && !b.live:
			continue
		case !a.live:
			d.Change = api.Created
		case !b.live:
			d.Change, d.Path = api.Deleted, was.path(id)
		case a.text != b.text:
			d.Change = api.Modified
		}
		if a.live && b.live && (a.parent != b.parent || a.name != b.name) {
			d.From = was.path(id)
		}
		want = append(want, summary(d))
	}
	w.expectSame(got, want)
}

func (w *world) expectSame(got, want []string) {
	w.t.Helper()
	expect(w.client, strings.Join(slices.Sorted(slices.Values(got)), "; "), strings.Join(slices.Sorted(slices.Values(want)), "; "))
}

func eachWorld(t *testing.T, seeds uint64, run func(*world)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			ana := newRig(t).newUser("ana")
			run(&world{client: ana, Rand: rand.New(rand.NewPCG(seed, 10)), versions: []string{ana.version()}, trees: []model{{}}, ids: map[int]core.NodeID{}})
		})
	}
}

// TestAPIEquivalence has writes on a base do what the same edits would, made by a client that stood at that base.
func TestAPIEquivalence(t *testing.T) {
	const seeds, writes = 10, 40
	refusals := 0
	eachWorld(t, seeds, func(w *world) {
		for range writes {
			w.write()
			w.checkTree("head", w.trees[len(w.trees)-1], nil)
		}
		refusals += w.refusals
	})
	if refusals > seeds*writes/2 {
		t.Errorf("%d writes clashed, so few were compared", refusals)
	}
}

func TestPagesAreExactWhileCommitsGoOn(t *testing.T) {
	eachWorld(t, 5, func(w *world) {
		for range 10 {
			w.write()
			w.checkTree("head", w.trees[len(w.trees)-1], w.write)
			old := w.IntN(len(w.trees))
			w.checkTree(w.versions[old], w.trees[old], w.write)
			w.checkDiff(old, w.IntN(len(w.trees)))
		}
	})
}
