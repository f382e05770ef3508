package plan_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

var (
	firstSeed = flag.Uint64("first", 0, "the first seed")
	seedCount = flag.Uint64("seeds", 3000, "how many seeds to run")
)

// TestRandomTrees changes one random tree in two ways and takes the planner's
// steps in a random order. A failure is shrunk and written out as a scenario.
func TestRandomTrees(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		c := randomCase(seed)
		if judge(c, seed) == nil {
			continue
		}
		c = shrink(c, seed)
		file := filepath.Join("testdata", fmt.Sprintf("seed-%d.txt", seed))
		text := fmt.Sprintf("-- seed %d --\n%s----\n", seed, c)
		t.Fatalf("seed %d: %v\n%s(written to %s: %v)", seed, judge(c, seed), text, file, os.WriteFile(file, []byte(text), 0o644))
	}
}

// judge settles a case and checks what must hold of any.
func judge(c *testCase, seed uint64) error {
	_, err := settleCase(c, seed)
	return err
}

func settleCase(c *testCase, seed uint64) (*world, error) {
	w := newWorld(c)
	if err := w.settle(rand.New(rand.NewPCG(seed, 1))); err != nil {
		return w, err
	}
	if err := errors.Join(w.checkConverged(c), w.checkKept(c)); err != nil {
		return w, fmt.Errorf("%w\nin\n%s", err, w.listing())
	}
	return w, nil
}

// checkConverged allows a wait only if the case has something that the user must mend.
func (w *world) checkConverged(c *testCase) error {
	excused := !c.local.valid(false) || slices.ContainsFunc(c.local.ids(), func(id int) bool { return c.local[id].unknown })
	for _, id := range w.ids() {
		local, remote := w.Local.Get(id), w.Remote.Get(id)
		same := local != nil && remote != nil && local.Place == remote.Place && w.onDisk[local.Stat.ID] == w.contents[remote.Manifest]
		if remote != nil && !w.Wanted(id) {
			same = local == nil || same && local.Dir() && (excused || w.Chosen(id) == tree.Hollow || len(w.LocalChildren(id)) > 0)
		}
		if waits := plan.Next(w.Trees, id).Op == plan.Wait; waits && !excused || !waits && !same {
			return fmt.Errorf("%s is left out of sync", w.ShownPath(id))
		}
	}
	return nil
}

// checkKept demands every content that the other side did not replace or delete, having seen it.
func (w *world) checkKept(c *testCase) error {
	kept := map[string]bool{}
	for _, id := range w.Local.IDs() {
		kept[w.onDisk[w.Local.Get(id).Stat.ID]] = true
	}
	for _, id := range w.Remote.IDs() {
		kept[w.contents[w.Remote.Get(id).Manifest]] = true
	}
	for _, side := range [][2]shape{{c.local, c.remote}, {c.remote, c.local}} {
		for id, it := range side[0] {
			if owed := it.content != c.synced[id].content || it.content == side[1][id].content; owed && it.content != "" && !kept[it.content] {
				return fmt.Errorf("%s is lost", it.content)
			}
		}
	}
	return nil
}

type generator struct {
	*rand.Rand
	lastID, lastContent int
	twins               bool
}

func randomCase(seed uint64) *testCase {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	base := shape{}
	for range g.IntN(14) {
		base = g.change(base, g.create)
	}
	c := &testCase{synced: base, local: maps.Clone(base), remote: maps.Clone(base), pinned: map[int]bool{}}
	choosy := g.IntN(2) == 0
	if choosy {
		g.choose(c, base)
		c.evict(0, true)
	}
	edits := []func(shape){g.create, g.move, g.move, g.move, g.edit, g.remove}
	for range g.IntN(12) {
		c.remote = g.change(c.remote, edits[g.IntN(len(edits))])
	}
	if g.twins = g.IntN(8) == 0; g.IntN(5) == 0 {
		edits = append(edits, g.hide)
	}
	for range g.IntN(12) {
		c.local = g.change(c.local, edits[g.IntN(len(edits))])
	}
	if choosy && g.IntN(2) == 0 {
		g.choose(c, c.remote) // and these have yet to take effect
	}
	if g.IntN(10) == 0 {
		c.synced = shape{} // a reconcile
	}
	return c
}

func (g *generator) choose(c *testCase, among shape) {
	for range g.IntN(4) {
		c.pinned[g.pick(among)] = g.IntN(3) == 0
	}
}

// evict takes what is cloud-only at and below a node off the disk, and reports whether the node stays.
func (c *testCase) evict(id int, wanted bool) bool {
	if pinned, chosen := c.pinned[id]; chosen {
		wanted = pinned
	}
	stays := wanted
	for _, child := range c.remote.ids() {
		if c.remote[child].parent == id && c.evict(child, wanted) {
			stays = true
		}
	}
	if !stays {
		delete(c.local, id)
		delete(c.synced, id)
	}
	return stays
}

// change returns the shape with one edit made, if that leaves a tree.
func (g *generator) change(s shape, edit func(shape)) shape {
	changed := maps.Clone(s)
	if edit(changed); changed.valid(g.twins) {
		return changed
	}
	return s
}

// pick returns a node, or the root.
func (g *generator) pick(s shape) int { return append(s.ids(), 0)[g.IntN(len(s)+1)] }

func (g *generator) place(s shape, it item) item {
	it.name = []string{"a", "a", "b", "b", "c", "A", "a-wal"}[g.IntN(7)]
	if it.parent = g.pick(s); s[it.parent].content != "" {
		it.parent = s[it.parent].parent
	}
	return it
}

func (g *generator) content() string {
	if g.lastContent++; g.IntN(6) == 0 {
		return "same"
	}
	return fmt.Sprint("v", g.lastContent)
}

func (g *generator) create(s shape) {
	it := g.place(s, item{})
	if g.lastID++; g.IntN(2) == 0 {
		it.content = g.content()
	}
	s[g.lastID] = it
}

func (g *generator) move(s shape) {
	if id := g.pick(s); id != 0 {
		s[id] = g.place(s, s[id])
	}
}

func (g *generator) edit(s shape) {
	if id := g.pick(s); s[id].content != "" {
		s[id] = item{s[id].parent, s[id].name, g.content(), s[id].unknown}
	}
}

func (g *generator) hide(s shape) {
	if id := g.pick(s); id != 0 {
		s[id] = item{s[id].parent, s[id].name, s[id].content, true}
	}
}

func (g *generator) remove(s shape) { s.removeTree(g.pick(s)) }

func (s shape) removeTree(id int) {
	for _, child := range s.ids() {
		if it, has := s[child]; has && it.parent == id && id != 0 {
			s.removeTree(child)
		}
	}
	delete(s, id)
}

// shrink drops nodes and undoes changes for as long as the case still fails.
func shrink(c *testCase, seed uint64) *testCase {
	simplifications := []func(*testCase, int){
		func(c *testCase, id int) {
			for _, s := range c.shapes() {
				s.removeTree(id)
			}
		},
		func(c *testCase, id int) { delete(c.pinned, id) },
		func(c *testCase, id int) { c.local.copyFrom(c.synced, id) },
		func(c *testCase, id int) { c.remote.copyFrom(c.synced, id) },
		func(c *testCase, id int) { c.synced.copyFrom(c.local, id) },
	}
	for _, id := range slices.Concat(c.synced.ids(), c.local.ids(), c.remote.ids()) {
		for _, simplify := range simplifications {
			smaller := &testCase{maps.Clone(c.synced), maps.Clone(c.local), maps.Clone(c.remote), maps.Clone(c.pinned)}
			simplify(smaller, id)
			if smaller.valid() && smaller.weight() < c.weight() && judge(smaller, seed) != nil {
				return shrink(smaller, seed)
			}
		}
	}
	return c
}

func (s shape) copyFrom(other shape, id int) {
	if it, has := other[id]; has {
		it.unknown = false
		s[id] = it
	} else {
		delete(s, id)
	}
}

// weight counts the nodes, and their differences from the synced tree.
func (c *testCase) weight() (n int) {
	ids := slices.Concat(c.synced.ids(), c.local.ids(), c.remote.ids())
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		n++
		for _, side := range []shape{c.local, c.remote} {
			if side[id] != c.synced[id] {
				n++
			}
		}
	}
	return n + len(c.pinned)
}
