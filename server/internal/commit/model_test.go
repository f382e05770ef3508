package commit

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// model knows the whole tree. It does an operation to a copy, and keeps the copy if
// that is still a tree: a different method from that of the rules.
type model map[core.NodeID]core.Node

func (m model) with(op api.Op) (model, bool) {
	n, exists := m[op.Node]
	var allowed bool
	switch op.Kind {
	case api.OpMkdir:
		allowed = !exists || n.Deleted && n.Kind == core.KindDir
		n.Kind, n.Place = core.KindDir, op.To
	case api.OpCreate:
		allowed = !exists || n.Deleted && n.Kind == core.KindFile
		n.Kind, n.Place, n.Version.ID = core.KindFile, op.To, op.Version.ID
	case api.OpUpdate:
		allowed = n.Kind == core.KindFile && n.Version.ID == op.Base
		n.Version.ID = op.Version.ID
	case api.OpMove:
		allowed = exists && !n.Deleted && n.Place == op.From
		n.Place = op.To
	case api.OpDelete:
		allowed = exists && !n.Deleted && (n.Kind == core.KindDir || n.Version.ID == op.Base)
	}
	next := maps.Clone(m)
	n.ID, n.Deleted = op.Node, op.Kind == api.OpDelete
	next[n.ID] = n
	for range len(next) {
		if parent, ok := next[n.Parent]; ok && !n.Deleted {
			parent.Deleted = false
			next[parent.ID], n = parent, parent
		}
	}
	return next, allowed && next.isTree()
}

func (m model) isTree() bool {
	taken := map[core.Place]bool{}
	for _, n := range m {
		if !n.Deleted {
			slot := core.Place{Parent: n.Parent, Name: strings.ToLower(n.Name)}
			if taken[slot] || m[n.Parent].Deleted {
				return false
			}
			taken[slot] = true
		}
		for steps := 0; n.Parent != root; steps++ {
			if n = m[n.Parent]; n.Kind != core.KindDir || steps > len(m) {
				return false
			}
		}
	}
	return true
}

// randomOp draws on few IDs and names, so that operations often collide.
func (m model) randomOp(random *rand.Rand) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	folder := func() string { return pick("A", "B", "C", "D", "E") }
	file := func() string { return pick("F", "G", "H", folder()) }
	place := func() string { return pick("root", folder(), folder(), file()) + "/" + pick("x", "X", "y", "z") }
	version := fmt.Sprint("v", random.Uint32())

	id := pick(folder(), file())
	from, base := place(), "old"
	if n, ok := m[label[core.NodeID](id)]; ok && random.IntN(10) > 0 {
		from, base = labelOf(n.Parent)+"/"+n.Name, cmp.Or(labelOf(n.Version.ID), base)
	}
	return pick(
		fmt.Sprintf("mkdir %s %s", folder(), place()),
		fmt.Sprintf("create %s %s %s", file(), place(), version),
		fmt.Sprintf("update %s %s %s", id, base, version),
		fmt.Sprintf("move %s %s %s", id, from, place()),
		fmt.Sprintf("delete %s %s", id, base),
		fmt.Sprintf("delete %s %s", id, base),
	)
}

func TestRulesAgreeWithModel(t *testing.T) {
	applied := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, m := newWorld(), model{}
		for range 40 {
			var all, fitting []string
			var want []int
			for i := range 1 + random.IntN(8) {
				op := m.randomOp(random)
				all = append(all, op)
				if next, ok := m.with(parseOps(op)[0]); ok {
					m, fitting = next, append(fitting, op)
				} else {
					want = append(want, i)
				}
			}
			before := paths(w.nodes)
			_, conflicts := w.commit(t, parseOps(strings.Join(all, ";")))
			if !slices.EqualFunc(conflicts, want, func(c api.Conflict, i int) bool { return c.Op == i }) {
				t.Fatalf("seed %d: on %q, %q gave %s, want conflicts at %v", seed, before, all, outcome(w, conflicts), want)
			}
			// What an agent does next: it sends the rest again, and that must fit.
			if conflicts != nil && fitting != nil {
				w.mustCommit(t, strings.Join(fitting, ";"))
			}
			if !maps.EqualFunc(w.nodes, m, func(a, b core.Node) bool {
				return a.Place == b.Place && a.Kind == b.Kind && a.Deleted == b.Deleted && a.Version.ID == b.Version.ID
			}) {
				t.Fatalf("seed %d: on %q, %q gave %q, want %q", seed, before, fitting, paths(w.nodes), paths(m))
			}
			applied += len(fitting)
		}
	}
	if applied < 5000 {
		t.Errorf("only %d operations fitted, so little was tested", applied)
	}
}
