package oplog

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
)

var seeds = flag.Int("seeds", 12, "how many seeds each property is tried on")

// team is members who work at random, and hear from each other only now and then.
type team struct {
	*space
	*rand.Rand
	members []*member
	// folders is how often, in ten, a new node is one. Many make cycles, and few make copies.
	folders int
	// kept holds each line that was written, until someone who sees it removes it.
	kept map[string]bool
	// watch, if set, is shown each deed before it is done.
	watch func(deed)
}

// deed is changes that a member is about to make.
type deed struct {
	by      *member
	changes []Change
	// want is the tree that they should then see. It is nil if they looked at an older one, or saved what another has.
	want tree
}

func eachSeed(t *testing.T, test func(*team)) {
	for seed := range *seeds {
		passed := t.Run(fmt.Sprint(seed), func(t *testing.T) { test(newTeam(t, seed)) })
		if !passed {
			return
		}
	}
}

func newTeam(t testing.TB, seed int) *team {
	w := &team{space: newSpace(t), Rand: rand.New(rand.NewPCG(uint64(seed), 0)), folders: []int{1, 4, 9}[seed%3], kept: map[string]bool{}}
	for _, name := range []string{"ana", "bo", "cy", "di"} {
		w.members = append(w.members, w.join(name))
	}
	return w
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func (w *team) work() *team {
	for step := range 110 {
		m := pick(w.Rand, w.members)
		switch {
		case step < 6 || w.IntN(12) == 0:
			m.pull()
		case w.IntN(12) == 0:
			w.deliver(m.Replica, pick(w.Rand, w.members).known()...)
		}
		d := w.think(m)
		if w.watch != nil {
			w.watch(d)
		}
		m.do(d.changes...)
		if differences := treeOf(m.Replica).differences(d.want); d.want != nil && len(differences) > 0 {
			w.Fatalf("step %d: after %s's %s: %q", step, m.name, describe(d.changes), differences)
		}
	}
	return w
}

func describe(changes []Change) (text string) {
	for _, c := range changes {
		text += fmt.Sprintf("[%s %x to %x/%s]", c.Kind, c.Node[14:], c.To.Parent[14:], c.To.Name)
	}
	return text
}

// desk is a member's folder, as they change it.
type desk struct {
	*team
	tree      tree
	revisions map[core.NodeID]Revision
	gone      []Node
	changes   []Change
	exact     bool
}

func (w *team) think(m *member) deed {
	d := &desk{team: w, tree: treeOf(m.Replica), revisions: map[core.NodeID]Revision{}, exact: true}
	seen := m.Replica
	if w.IntN(10) == 0 { // the folder lags behind the replica
		known := m.known()
		seen, d.exact = w.replay(known[:len(known)-w.IntN(min(len(known), 12)+1)]), false
		d.tree = treeOf(seen)
	}
	for n := range seen.Nodes() {
		d.revisions[n.ID] = n.Revision
	}
	for _, id := range slices.SortedFunc(maps.Keys(seen.entries), core.NodeID.Compare) {
		if n, _ := seen.Node(id); n.Deleted {
			d.gone = append(d.gone, n)
		}
	}
	kept := maps.Clone(w.kept)
	for range 1 + w.IntN(4)/3*2 {
		d.change()
	}
	if d.exact {
		return deed{m, d.changes, d.tree}
	}
	if _, err := m.author().Write(m.State, d.changes); err != nil && strings.Contains(err.Error(), string(api.ConflictNoNode)) {
		w.kept, d.changes = kept, nil // a copy that has gone
	}
	return deed{by: m, changes: d.changes}
}

func (d *desk) ids() []core.NodeID { return slices.SortedFunc(maps.Keys(d.tree), core.NodeID.Compare) }

func (d *desk) change() {
	roll := d.IntN(20)
	if len(d.tree) < 5 || roll < 2 {
		d.create()
		return
	}
	switch id := pick(d.Rand, d.ids()); {
	case roll < 5:
		d.remove(id)
	case roll < 9 || d.tree[id].Dir:
		node := d.tree[id]
		node.Place = d.freePlace(id)
		d.tree[id], d.changes = node, append(d.changes, Change{Op: api.Op{Kind: api.OpMove, Node: id, To: node.Place}})
	default:
		d.write(api.OpUpdate, id)
	}
}

// freePlace has few names to choose from, so that members often choose alike.
func (d *desk) freePlace(id core.NodeID) core.Place {
	folders := append(slices.DeleteFunc(d.ids(), func(f core.NodeID) bool { return !d.tree[f].Dir || d.tree.holds(id, f) }), root)
	place := core.Place{Parent: pick(d.Rand, folders), Name: pick(d.Rand, []string{"a.txt", "A.TXT", "b.txt", "straße", "STRASSE", "a~000003.txt"})}
	for slices.ContainsFunc(d.ids(), func(other core.NodeID) bool {
		return other != id && d.tree[other].Parent == place.Parent && names.Fold(d.tree[other].Name) == names.Fold(place.Name)
	}) {
		place.Name = "x" + place.Name
	}
	return place
}

func (d *desk) create() {
	n := Node{ID: d.newID(), Dir: d.IntN(10) < d.folders}
	if len(d.gone) > 0 && d.IntN(3) == 0 {
		n, d.gone = d.gone[0], d.gone[1:]
	}
	d.tree[n.ID] = shown{Place: d.freePlace(n.ID), Dir: n.Dir}
	if n.Dir {
		d.changes = append(d.changes, Change{Op: api.Op{Kind: api.OpMkdir, Node: n.ID}})
	} else {
		d.write(api.OpCreate, n.ID)
	}
	d.changes[len(d.changes)-1].To = d.tree[n.ID].Place
}

func (d *desk) lines(id core.NodeID) []string {
	return slices.Collect(strings.Lines(string(d.texts[d.tree[id].Manifest])))
}

func (d *desk) forget(lines []string) {
	for _, line := range lines {
		delete(d.kept, line)
	}
}

func (d *desk) write(kind api.OpKind, id core.NodeID) {
	lines, added := d.lines(id), fmt.Sprintf("line %x\n", d.newID())
	at := d.IntN(len(lines) + 1)
	end := min(at+d.IntN(3)/2, len(lines))
	switch d.IntN(12) {
	case 0:
		added = "\x00" + added
	case 1:
		added, at, end, d.exact = "the same\n", 0, len(lines), false
	}
	d.forget(lines[at:end])
	d.kept[added] = added != "the same\n"
	c := d.save(kind, id, strings.Join(slices.Replace(lines, at, end, added), ""))
	node := d.tree[id]
	node.Manifest = c.Version.Manifest
	d.tree[id], d.changes = node, append(d.changes, d.based(c))
	d.revisions[id] = Revision{Content: &Content{Version: c.Version.ID}}
}

func (d *desk) based(c Change) Change {
	if revision := d.revisions[c.Node]; revision.Content != nil && c.Kind != api.OpCreate {
		if c.Base = revision.Version; len(revision.Heads) > 0 {
			c.Revision = &revision
		}
	}
	return c
}

func (d *desk) remove(id core.NodeID) {
	for _, child := range d.ids() {
		if d.tree[child].Parent == id {
			d.remove(child)
		}
	}
	d.forget(d.lines(id))
	d.changes = append(d.changes, d.based(Change{Op: api.Op{Kind: api.OpDelete, Node: id}}))
	delete(d.tree, id)
}

func (w *team) shuffled(ops []Op) []Op {
	ops = slices.Clone(ops)
	w.Shuffle(len(ops), func(i, j int) { ops[i], ops[j] = ops[j], ops[i] })
	return ops
}

// causally returns the ops in any order in which they can be applied.
func (w *team) causally(ops []Op) []Op {
	applied, err := NewReplica(root).Receive(w.shuffled(ops)...)
	w.must(err)
	return applied
}
