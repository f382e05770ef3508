package past

import (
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

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// stir makes one commit of random changes. It draws on few names, so that they often collide.
func (w *world) stir(random *rand.Rand) {
	kept := w.now()
	for range 6 {
		next := maps.Clone(kept)
		ids := append(next.ids(), root)
		folders := slices.DeleteFunc(slices.Clone(ids), func(id core.NodeID) bool { return !next.live(id) || next[id].Kind == core.KindFile })
		place := core.Place{Parent: pick(random, folders...), Name: pick(random, "a", "A", "b", "c")}
		n := next[pick(random, ids...)]
		switch action := random.IntN(9); {
		case action < 2 || n.ID.IsZero():
			n = core.Node{ID: w.newID(), Kind: core.KindDir, Place: place}
		case action < 4:
			n = core.Node{ID: w.newID(), Kind: core.KindFile, Place: place, Version: w.version('1')}
		case action < 7:
			n.Place, n.Deleted = place, false
		case action < 8 && n.Kind == core.KindFile && !n.Deleted:
			n.Version = w.version(pick[byte](random, '1', '2', '3'))
		default:
			next.remove(n.ID)
			n.Deleted = true
		}
		if next[n.ID] = n; next.flaw() == "" {
			kept = next
		}
	}
	w.save(kept)
}

// eachWorld takes turns at random changes and at a step, so that each step meets what earlier ones left.
func eachWorld(t *testing.T, step func(w *world, random *rand.Rand)) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 0))
			for range 5 {
				for range 3 {
					w.stir(random)
				}
				step(w, random)
				var tally core.Tally
				for _, n := range w.now() {
					if !n.Deleted && n.Kind == core.KindFile {
						tally.Files, tally.Bytes = tally.Files+1, tally.Bytes+n.Version.Size
					}
				}
				if w.space.Tally != tally {
					t.Fatalf("the tally is %+v, want %+v", w.space.Tally, tally)
				}
			}
		})
	}
}

func alike(a, b core.Node) bool {
	return a.Deleted == b.Deleted && a.Place == b.Place && a.Version.Manifest == b.Version.Manifest
}

func TestRewindGivesTheOldTreeAndCanBeUndone(t *testing.T) {
	eachWorld(t, func(w *world, random *rand.Rand) {
		head := len(w.trees) - 1
		targets := []int{random.IntN(head + 1), head, random.IntN(head + 1)}
		for _, seq := range targets {
			before, then := w.now(), w.trees[seq]
			outcome, err := w.rewind("", seq)
			w.expect(err, then.String())
			changed := 0
			for id, n := range w.now() {
				was := before[id]
				if then.live(id) && !alike(n, then[id]) || !then.live(id) && !n.Deleted {
					w.t.Fatalf("%s is %+v, and was %+v", n.Name, n, then[id])
				}
				if alike(n, was) != (n == was) || n.Version.ID != was.Version.ID && (n.Version.Previous != was.Version.ID || n.Version.ID == then[id].Version.ID) {
					w.t.Fatalf("a needless change or a wrong version: %+v after %+v", n, was)
				}
				if n != was {
					changed++
				}
			}
			if len(outcome.Changes) != changed {
				w.t.Fatalf("%d nodes changed, and the outcome has %+v", changed, outcome.Changes)
			}
			for _, change := range outcome.Changes {
				if tree := map[bool]model{true: before, false: w.now()}[change.Kind == api.ChangeTrashed]; tree.at(change.Path).IsZero() {
					w.t.Fatalf("%+v names nothing in %s", change, tree)
				}
			}
		}
	})
}

func TestRewindOfAFolderKeepsToIt(t *testing.T) {
	eachWorld(t, func(w *world, random *rand.Rand) {
		seq := max(len(w.trees)-2-random.IntN(6), 1)
		before, then := w.now(), w.trees[seq]
		tops := slices.DeleteFunc(before.ids(), func(id core.NodeID) bool { return !before.live(id) || !then.live(id) })
		if len(tops) == 0 {
			return
		}
		top := pick(random, tops...)
		wasInside := func(id core.NodeID) bool { return then.live(id) && then.below(id, top) }
		under := func(id core.NodeID) bool {
			return slices.ContainsFunc(then.ids(), func(folder core.NodeID) bool { return wasInside(folder) && before.below(id, folder) })
		}
		_, err := w.rewind(before.path(top), seq)
		if under(top) {
			w.expect(err, "!inside itself")
			return
		}
		if err != nil {
			w.t.Fatal(err)
		}
		after := w.now()
		for id, n := range after {
			var right bool
			switch was := before[id]; {
			case id == top:
				right = !n.Deleted && n.Place == was.Place && n.Version.Manifest == then[id].Version.Manifest
			case wasInside(id):
				right = alike(n, then[id])
			case was.Deleted || !before.below(id, top) && !under(id):
				right = n == was
			case then.live(id): // It goes back, or has a reason to stay.
				home := then[id].Place
				blocked := !after.live(home.Parent) || before.below(home.Parent, id) || after.below(home.Parent, id) ||
					!after.at(after.path(home.Parent).Join(home.Name)).IsZero()
				right = !n.Deleted && n.Version == was.Version && (n.Place == home || blocked)
			default: // It goes to the trash, unless it holds something older.
				right = n.Deleted || slices.ContainsFunc(after.ids(), func(held core.NodeID) bool { return then.live(held) && after.live(held) && after.below(held, id) })
			}
			if !right {
				w.t.Fatalf("rewinding %s from %s to %s gave %s, with %s wrong", before.path(top), before, then, after, after.path(id))
			}
		}
	})
}

func TestRewindOfAnyPathLosesNothingOld(t *testing.T) {
	eachWorld(t, func(w *world, random *rand.Rand) {
		seq := 1 + random.IntN(len(w.trees)-1)
		before, then := w.now(), w.trees[seq]
		named := pick(random, before, then)
		path := named.path(pick(random, named.ids()...))
		_, err := w.rewind(path, seq)
		if err != nil && !strings.Contains(err.Error(), "inside itself") && (!before.at(path).IsZero() || !then.at(path).IsZero()) {
			w.t.Fatal(err)
		}
		for id := range then {
			if then.live(id) && before.live(id) && !w.now().live(id) {
				w.t.Fatalf("rewinding %s from %s to %s lost %s", path, before, then, before.path(id))
			}
		}
	})
}

func TestRestoreOnlyAdds(t *testing.T) {
	eachWorld(t, func(w *world, random *rand.Rand) {
		before := w.now()
		deleted := slices.DeleteFunc(before.ids(), before.live)
		if len(deleted) == 0 {
			return
		}
		top, all := pick(random, deleted...), random.IntN(2) == 0
		outcome, err := w.restore(top, api.Restore{All: all})
		if err != nil {
			w.t.Fatal(err)
		}
		after, left := w.now(), 0
		for id, n := range after {
			was, inside := before[id], before.below(id, top)
			due := id == top || inside && was.Kind == core.KindFile && (all || was.Seq == before[top].Seq)
			free := was.Deleted && (id == top || inside || before.below(top, id))
			if due && n.Deleted || !free && n != was || n.Version != was.Version || n.Name != was.Name && !names.IsConflict(n.Name) {
				w.t.Fatalf("restoring %s in %s gave %s, with %s wrong", before.path(top), before, after, after.path(id))
			}
			if inside && n.Deleted && !all {
				left++
			}
		}
		if outcome.Left != left {
			w.t.Fatalf("%d are said to be left, and %d are", outcome.Left, left)
		}
	})
}

func TestLookupTrashAndHistoryMatchTheModel(t *testing.T) {
	eachWorld(t, func(w *world, _ *rand.Rand) {
		now, ctx := w.now(), w.t.Context()
		listed := map[core.NodeID]core.Path{}
		for next := (&core.Cursor{}); next != nil; {
			page, err := w.reader().Trash(ctx, *next, 3)
			if err != nil {
				w.t.Fatal(err)
			}
			for _, item := range page.Items {
				listed[item.Node] += item.Path
			}
			next = page.Next
		}
		for id, n := range now {
			path := now.path(id)
			if n.Deleted != (listed[id] == path) {
				w.t.Fatalf("the trash has %s as %q", path, listed[id])
			}
			found := now[w.find(path)]
			if !strings.EqualFold(string(now.path(found.ID)), string(path)) || found.Deleted && (!n.Deleted || found.Seq < n.Seq) {
				w.t.Fatalf("%s led to %+v rather than %+v", path, found, n)
			}
			var want []api.PastVersion
			for seq, tree := range w.trees[1:] {
				if v := tree[id].Version; v.ID != w.trees[seq][id].Version.ID {
					want = slices.Insert(want, 0, api.PastVersion{ID: v.ID, Time: w.commits[seq].Time, Size: v.Size, Device: "laptop", Name: tree[id].Name, Manifest: v.Manifest})
				}
			}
			if got, err := w.reader().History(ctx, id); !slices.Equal(got.Versions, want) || (err != nil) != (n.Kind == core.KindDir) {
				w.t.Fatalf("the history of %s is %+v and %v, want %+v", path, got, err, want)
			}
		}
	})
}
