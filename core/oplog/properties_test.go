package oplog

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// matchesModel compares a replica with what the ops give from scratch.
func (s *space) matchesModel(r *Replica, ops []Op) {
	s.Helper()
	want := recompute(ops, s.texts)
	if differences := treeOf(r).differences(want.tree); len(differences) > 0 {
		s.Fatalf("with %d ops: %q", len(ops), differences)
	}
	if got := r.Conflicts(); !slices.Equal(got, want.conflicts) {
		s.Fatalf("with %d ops the conflicts are\n%v, want\n%v", len(ops), got, want.conflicts)
	}
}

// reload gives no texts, as a base needs none.
func (s *space) reload(r *Replica) *Replica {
	loaded, err := Load(r.Snapshot())
	s.must(err)
	_, err = loaded.Project(shelf{})
	s.must(err)
	return loaded
}

func TestBaseAndWindowEqualAFullReplica(t *testing.T) {
	eachSeed(t, func(w *team) {
		base := w.work().causally(w.log)[:w.IntN(len(w.log))]
		window := w.shuffled(w.log)[w.IntN(3):] // some of the base again, and perhaps not all
		thin, full := w.reload(w.replay(base)), w.replay(w.shuffled(slices.Concat(base, window)))
		for ops := range slices.Chunk(window, 1+w.IntN(9)) {
			w.deliver(thin, ops...)
		}
		closed, pending := closure(slices.Concat(base, window))
		for _, r := range []*Replica{thin, full} {
			if w.matchesModel(r, closed); !slices.Equal(r.Pending(), pending) {
				w.Fatalf("pending: %v, want %v", r.Pending(), pending)
			}
		}
		if !bytes.Equal(thin.Snapshot(), full.Snapshot()) {
			w.Fatal("equal ops gave different snapshots")
		}
	})
}

func TestDigestsAgreeUnlessAnOpDiffers(t *testing.T) {
	eachSeed(t, func(w *team) {
		ops := w.work().causally(w.log)
		cut := 1 + w.IntN(len(ops))
		thin := w.reload(w.replay(ops[:cut]))
		w.deliver(thin, ops[cut:]...)
		if !maps.Equal(thin.Sums().Digest(), w.replay(w.log).Sums().Digest()) {
			w.Fatal("honest replicas differ")
		}
		forged := &ops[w.IntN(cut)]
		forged.Node[0]++
		ours := thin.Sums().Digest()
		for author, theirs := range sumsOf(ops).Digest() {
			if differs := theirs != ours[author]; differs != (author == forged.ID.Replica) {
				w.Fatalf("with %v forged, %v differs: %t", forged.ID, author, differs)
			}
		}
	})
}

func TestDerivedDataEqualsRecomputationAfterEveryOp(t *testing.T) {
	eachSeed(t, func(w *team) {
		ops := w.work().causally(w.log)
		r, table, sums := NewReplica(root), map[core.NodeID]Node{}, Sums{}
		for i, op := range ops {
			for _, id := range w.deliver(r, op) {
				table[id], _ = r.Node(id)
			}
			w.matchesModel(r, ops[:i+1])
			for n := range r.Nodes() {
				if _, found := table[n.ID]; !found {
					w.Fatalf("op %d: %v was never listed as changed", i, show(n))
				}
			}
			for id, was := range table {
				if is, _ := r.Node(id); !reflect.DeepEqual(is, was) {
					w.Fatalf("op %d: %v became %v, and was not listed as changed", i, was, is)
				}
			}
			if sums.Add(op.ID.Replica, HashOf(op.Encode())); !maps.EqualFunc(r.Sums(), sums, func(a, b *sum) bool { return *a == *b }) {
				w.Fatalf("op %d: the sums differ", i)
			}
		}
	})
}

func TestMinusRefusesWhatIsNoSubsetAndOtherwiseUndoesAdd(t *testing.T) {
	eachSeed(t, func(w *team) {
		ops := w.shuffled(w.work().log)
		cut := w.IntN(len(ops))
		whole, part := sumsOf(ops), sumsOf(ops[:cut])
		before := whole.Digest()
		rest, err := whole.Minus(part)
		if w.must(err); !maps.Equal(rest.Digest(), sumsOf(ops[cut:]).Digest()) {
			w.Fatal("the rest is not the sum of the other ops")
		}
		for _, op := range ops[:cut] {
			rest.Add(op.ID.Replica, HashOf(op.Encode()))
		}
		if !maps.Equal(rest.Digest(), before) {
			w.Fatal("adding the part again does not give the whole")
		}
		stranger, forged := ops[0], slices.Clone(ops)
		stranger.ID.Replica[15]++
		forged[0].Node[0]++
		for _, other := range [][]Op{append(ops[:1:1], ops...), {stranger}, forged} {
			if _, err := whole.Minus(sumsOf(other)); !errors.Is(err, ErrNotSubset) {
				w.Fatalf("got %v", err)
			}
		}
		if !maps.Equal(whole.Digest(), before) {
			w.Fatal("Minus changed its receiver")
		}
	})
}

// pastOf returns the member's author, for a state that has gone on without them.
func (w *team) pastOf(m *member) Author {
	author := m.author()
	author.Past = func(id core.NodeID) (ops []Op, changed bool, _ error) {
		for _, op := range w.log {
			if op.Node == id && m.Has(op.ID) {
				ops = append(ops, op)
			} else if op.Node == id {
				changed = true
			}
		}
		return ops, changed, nil
	}
	return author
}

func TestAnOpSupersedesOnlyHeadsOfItsAuthorsRevision(t *testing.T) {
	eachSeed(t, func(w *team) {
		server := NewReplica(root)
		check := func(d deed, author Author, state *State) {
			var last []core.OpID
			author.Wrote = func(id core.OpID) { last = append(last, id) }
			ops, err := author.Write(state, d.changes)
			w.must(err)
			for _, op := range ops {
				for _, id := range slices.Concat(op.Places, op.Contents) {
					if !d.by.Has(id) && id.Replica != d.by.id {
						w.Fatalf("%v %v supersedes %v, which its author has not seen", op.Kind, op.ID, id)
					}
				}
				i := slices.Index(last, op.ID)
				if i < 0 || d.changes[i].Kind != api.OpUpdate || d.changes[i].Revision == nil {
					continue
				}
				for _, id := range op.Contents {
					if n := slices.IndexFunc(w.log, func(op Op) bool { return op.ID == id }); n >= 0 && !slices.Contains(d.changes[i].Revision.Heads, id) &&
						w.log[n].Content.Manifest != d.changes[i].Revision.Manifest {
						w.Fatalf("%v supersedes %v, which is no part of %v", op.ID, id, d.changes[i].Revision.Heads)
					}
				}
			}
		}
		w.watch = func(d deed) {
			w.deliver(server, w.log...)
			check(d, d.by.author(), d.by.State)
			check(d, w.pastOf(d.by), server.State)
		}
		w.work()
	})
}

func TestWritingAtAnEarlierVersionEqualsAReplicaThere(t *testing.T) {
	eachSeed(t, func(w *team) {
		server := NewReplica(root)
		w.watch = func(d deed) {
			w.deliver(server, w.log...)
			want, err := d.by.author().Write(d.by.State, d.changes)
			w.must(err)
			got, err := w.pastOf(d.by).Write(server.State, d.changes)
			w.must(err)
			dependsOnNeighbours := slices.ContainsFunc(d.by.Conflicts(), func(c Conflict) bool {
				n, _ := d.by.Node(c.Node)
				return c.Kind == ConflictName || c.Kind == ConflictRevived && n.Dir || c.Kind == ConflictContent && len(d.by.copies[c.Node].tried) > 1
			})
			if d.want != nil && !dependsOnNeighbours && !reflect.DeepEqual(got, want) {
				w.Fatalf("%s gave\n%v, want\n%v", describe(d.changes), got, want)
			}
		}
		w.work()
	})
}

func TestABaseKnowsItsHoles(t *testing.T) {
	eachSeed(t, func(w *team) {
		// Each op is a folder that depends on any earlier op or on none, so an author's own ops are no chain.
		var ops []Op
		for counter := range int64(60) {
			op := Op{ID: core.OpID{Counter: counter + 1, Replica: w.members[w.IntN(2)].id}, Kind: Create, Dir: true, Node: w.newID(), To: core.Place{Parent: root, Name: "a"}}
			if counter > 0 && w.IntN(3) == 0 {
				op.Deps = []core.OpID{pick(w.Rand, ops).ID}
			}
			ops = append(ops, op)
		}
		base, _ := closure(w.shuffled(ops)[:30])
		thin, window := w.reload(w.replay(w.shuffled(base))), w.shuffled(ops)[:30]
		for _, op := range ops {
			for _, m := range w.members {
				id := core.OpID{Counter: op.ID.Counter, Replica: m.id}
				if want := slices.ContainsFunc(base, func(op Op) bool { return op.ID == id }); thin.Has(id) != want {
					w.Fatalf("Has(%v) is not %t", id, want)
				}
			}
		}
		w.deliver(thin, window...)
		closed, pending := closure(slices.Concat(base, window))
		if w.matchesModel(thin, closed); !slices.Equal(thin.Pending(), pending) {
			w.Fatalf("pending: %v, want %v", thin.Pending(), pending)
		}
	})
}

func TestTheTreeIsAlwaysATree(t *testing.T) {
	eachSeed(t, func(w *team) {
		r := NewReplica(root)
		for _, op := range w.work().causally(w.log) {
			w.deliver(r, op)
			all, taken := treeOf(r), map[core.Slot]bool{}
			for id, n := range all {
				slot := core.Slot{Parent: n.Parent, Key: names.Fold(n.Name)}
				if taken[slot] || names.Check(n.Name) != nil || !all.holds(root, id) || n.Parent != root && !all[n.Parent].Dir {
					w.Fatalf("%v is no part of a tree: %v", n, all)
				}
				taken[slot] = true
			}
		}
	})
}

// That each author sees exactly the change they made is checked by work itself.
func TestNothingVanishesUnlessSomeoneWhoSawItRemovedIt(t *testing.T) {
	eachSeed(t, func(w *team) {
		var everything strings.Builder
		for _, n := range treeOf(w.replay(w.work().log)) {
			everything.Write(w.texts[n.Manifest])
		}
		for line, kept := range w.kept {
			if kept && !strings.Contains(everything.String(), line) {
				w.Fatalf("%q is lost", line)
			}
		}
	})
}

func TestAnUndoneTrialLeavesNoTrace(t *testing.T) {
	eachSeed(t, func(w *team) {
		ops := w.work().causally(w.log)
		cut := w.IntN(len(ops))
		r := w.replay(ops[:cut])
		before, trial := r.Snapshot(), r.Try()
		for _, op := range ops[cut : cut+w.IntN(len(ops)-cut)] {
			w.must(trial.Apply(op))
		}
		w.deliver(r)
		trial.Undo(w.texts)
		if w.matchesModel(r, ops[:cut]); !bytes.Equal(r.Snapshot(), before) {
			w.Fatal("the snapshot differs")
		}
		w.deliver(r, ops...)
		w.matchesModel(r, ops)
	})
}

// Otherwise the properties would hold for want of trying.
func TestRandomWorkMeetsEveryKindOfConflict(t *testing.T) {
	met := map[ConflictKind]int{}
	for seed := range 12 {
		w := newTeam(t, seed)
		w.watch = func(d deed) {
			for _, c := range d.by.Conflicts() {
				if slices.ContainsFunc(d.changes, func(change Change) bool { return change.Node == c.Node }) {
					met[c.Kind]++
				}
			}
		}
		w.work()
	}
	for _, kind := range []ConflictKind{ConflictContent, ConflictOverlap, ConflictMove, ConflictCycle, ConflictRevived, ConflictName} {
		if met[kind] == 0 {
			t.Errorf("no node with a conflict of kind %s was changed: %v", kind, met)
		}
	}
}
