package retention

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
	"github.com/craft-cloud/craft-cloud/server/internal/sitetest"
)

var must = sitetest.Must

// All times here are whole ticks, so that they often fall on an hour or a window's edge.
const tick = 30 * time.Minute

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func ticks(random *rand.Rand, most int) time.Duration {
	return time.Duration(random.IntN(most+1)) * tick
}

func randomPolicy(random *rand.Rand) Policy {
	window := func(most int) time.Duration { return ticks(random, most) * time.Duration(min(random.IntN(4), 1)) }
	return Policy{All: window(8), Hourly: window(40), Daily: window(200)}
}

// holds is the plain model: whether a window wants the tree as it was at an instant.
func (p Policy) holds(instant, now time.Time) bool {
	age, utc := now.Sub(instant), instant.UTC()
	return age <= p.All || age <= p.Hourly && utc.Minute() == 0 || age <= p.Daily && utc.Minute() == 0 && utc.Hour() == 0
}

func (p Policy) holdsAny(from, until, now time.Time) bool {
	for instant := from; instant.Before(until); instant = instant.Add(tick) {
		if p.holds(instant, now) {
			return true
		}
	}
	return false
}

func TestPolicyAgreesWithTheModel(t *testing.T) {
	random, kathmandu := rand.New(rand.NewPCG(1, 0)), time.FixedZone("", 5*3600+45*60)
	for range 50_000 {
		policy, made := randomPolicy(random), start.Add(ticks(random, 48)).In(kathmandu)
		replaced := made.Add(tick + ticks(random, 1<<random.IntN(7)))
		now := replaced.Add(ticks(random, 1<<random.IntN(9)) - tick)
		if got := policy.keeps(made, replaced, now); got != policy.holdsAny(made, replaced, now) {
			t.Fatalf("%+v at %v: keeping the head from %v to %v is %t", policy, now, made, replaced, got)
		}
	}
}

type tree = map[core.NodeID]core.Node

// world is a space, with the whole tree after each of its commits.
type world struct {
	t      *testing.T
	random *rand.Rand
	meta   core.MetaStore
	space  core.Space
	now    time.Time
	trees  []tree
	times  []time.Time
}

func newWorld(t *testing.T, seed uint64) *world {
	meta, err := sqlite.OpenMemory(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, meta.Close()) })
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), meta: meta, now: start, trees: []tree{{}}, times: []time.Time{{}}}
	w.space = core.Space{ID: core.SpaceID{1}, Root: core.NodeID{1}, Head: core.Position{Epoch: core.Epoch{1}}}
	must(t, meta.CreateUser(t.Context(), core.User{ID: core.UserID{1}, Name: "ana", Space: w.space.ID, Created: start}, w.space))
	return w
}

func (w *world) head() int64 { return int64(len(w.trees) - 1) }

func (w *world) commit(nodes ...core.Node) {
	w.now = w.now.Add(tick + ticks(w.random, 1<<w.random.IntN(5)))
	change := core.ChangeSet{Commit: core.NewID[core.CommitID](), Seq: w.head() + 1, Epoch: w.space.Head.Epoch, Time: w.now, Tally: w.space.Tally}
	next := maps.Clone(w.trees[w.head()])
	for _, n := range nodes {
		n.Seq, n.Changed = change.Seq, w.now
		change.Nodes, next[n.ID] = append(change.Nodes, core.SlottedNode{Node: n, Key: n.ID.String()}), n
	}
	must(w.t, w.meta.Apply(w.t.Context(), w.space.ID, change))
	w.trees, w.times = append(w.trees, next), append(w.times, w.now)
}

func (w *world) create(kind core.Kind, parent core.NodeID) core.Node {
	id := core.NodeID{2 + byte(w.random.IntN(250)), byte(w.head())}
	return core.Node{ID: id, Kind: kind, Place: core.Place{Parent: parent, Name: id.String()}}
}

// change makes a node, renames one, or deletes one with all that is in it.
func (w *world) change() {
	live := slices.DeleteFunc(slices.Collect(maps.Values(w.trees[w.head()])), func(n core.Node) bool { return n.Deleted })
	slices.SortFunc(live, func(a, b core.Node) int { return a.ID.Compare(b.ID) })
	picked := core.Node{ID: w.space.Root, Kind: core.KindDir}
	if i := w.random.IntN(len(live) + 1); i < len(live) {
		picked = live[i]
	}
	switch choice := w.random.IntN(4); {
	case picked.ID == w.space.Root || picked.Kind == core.KindDir && choice < 3:
		w.commit(w.create([]core.Kind{core.KindDir, core.KindFile}[w.random.IntN(2)], picked.ID))
	case choice < 2:
		picked.Name += "x"
		w.commit(picked)
	default:
		doomed := []core.Node{picked}
		for i := 0; i < len(doomed); i++ {
			doomed[i].Deleted = true
			doomed = append(doomed, slices.DeleteFunc(slices.Clone(live), func(n core.Node) bool { return n.Parent != doomed[i].ID })...)
		}
		w.commit(doomed...)
	}
}

func (w *world) checkpoint(checkpoint core.Checkpoint) {
	must(w.t, w.meta.CreateCheckpoint(w.t.Context(), w.space.ID, checkpoint))
}

func (w *world) apply(policy Policy, dryRun bool) *Pass {
	pass := &Pass{Policy: policy, Lists: paged.Reader{Store: w.meta}, Space: w.space.ID, Now: w.now, DryRun: dryRun, Counts: &Counts{}}
	must(w.t, pass.Run(w.t.Context()))
	return pass
}

func (w *world) states(except func(core.Node) bool) map[core.StateKey]bool {
	states := map[core.StateKey]bool{}
	must(w.t, paged.Reader{Store: w.meta}.History(w.t.Context(), w.space.ID, func(state core.Node) error {
		if except == nil || !except(state) {
			states[state.StateKey()] = true
		}
		return nil
	}))
	return states
}

func (w *world) unthinned() (seqs []int64) {
	must(w.t, paged.Reader{Store: w.meta}.Commits(w.t.Context(), w.space.ID, func(commit core.CommitRecord) error {
		if !commit.Thinned {
			seqs = append(seqs, commit.Seq)
		}
		return nil
	}))
	return seqs
}

// wanted is the plain model: all that kept commits see, less the trash that has expired.
func (w *world) wanted(policy Policy, kept []int64) map[core.StateKey]bool {
	states, present := map[core.StateKey]bool{}, maps.Clone(w.trees[w.head()])
	stays := map[core.NodeID]bool{}
	for _, seq := range kept {
		for id, n := range w.trees[seq] {
			states[n.StateKey()] = true
			stays[id] = stays[id] || !n.Deleted || n.Changed.After(w.now.Add(-policy.Longest()))
		}
	}
	for range len(present) {
		for id, n := range present {
			stays[n.Parent] = stays[n.Parent] || stays[id]
		}
	}
	maps.DeleteFunc(states, func(key core.StateKey, _ bool) bool { return !stays[key.Node] })
	return states
}

func TestPassLeavesExactlyWhatTheModelWants(t *testing.T) {
	for seed := range uint64(30) {
		w := newWorld(t, seed)
		policy, pinned := randomPolicy(w.random), map[int64]bool{}
		for range 4 {
			for range 12 {
				if w.change(); w.random.IntN(15) == 0 {
					pinned[w.head()] = true
					w.checkpoint(core.Checkpoint{Name: fmt.Sprint(w.head()), Seq: w.head(), Created: w.now})
				}
			}
			w.now = w.now.Add(ticks(w.random, 10))
			var kept []int64
			for seq := int64(1); seq <= w.head(); seq++ {
				if seq == w.head() || pinned[seq] || policy.holdsAny(w.times[seq], w.times[seq+1], w.now) {
					kept = append(kept, seq)
				}
			}
			dry := w.apply(policy, true)
			predicted, pass, want := w.states(dry.WouldRemove), w.apply(policy, false), w.wanted(policy, kept)
			if diff := cmp.Diff(kept, w.unthinned()) + cmp.Diff(want, w.states(nil)) + cmp.Diff(want, predicted) + cmp.Diff(pass.Counts, dry.Counts); diff != "" {
				t.Fatalf("seed %d, %+v:\n%s", seed, policy, diff)
			}
		}
	}
}

func TestWhatTheServerPinsForAWhile(t *testing.T) {
	w := newWorld(t, 1)
	for range 5 {
		w.change()
	}
	w.change()
	w.now = w.now.Add(day)
	w.checkpoint(core.Checkpoint{Name: "mine", Seq: 1, Created: w.now})
	w.checkpoint(core.Checkpoint{Name: "burst", Seq: 2, Created: w.now, Cause: core.CauseBurst})
	for _, step := range []struct {
		wait   time.Duration
		policy Policy
		want   []int64
	}{
		{23 * time.Hour, Policy{}, []int64{1, 2, 6}},
		{day, Policy{Daily: 2 * day}, []int64{1, 2, 6}},
		{0, Policy{}, []int64{1, 6}},
	} {
		w.now = w.now.Add(step.wait)
		if w.apply(step.policy, false); !slices.Equal(w.unthinned(), step.want) {
			t.Fatalf("at %v the commits %v are kept, want %v", w.now, w.unthinned(), step.want)
		}
	}
}

func TestFoldersArePurgedFromTheInside(t *testing.T) {
	outer, inner, held := core.NodeID{1}, core.NodeID{2}, core.NodeID{3}
	folders := emptyFolders{
		expired:  []folder{{core.StateKey{Node: outer}, held}, {core.StateKey{Node: inner}, outer}, {core.StateKey{Node: held}, core.NodeID{9}}},
		children: map[core.NodeID]int{outer: 1, held: 2},
	}
	if got := folders.innermostFirst(); !slices.Equal(got, []core.StateKey{{Node: inner}, {Node: outer}}) {
		t.Errorf("got %v", got)
	}
}
