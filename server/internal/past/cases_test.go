package past

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

func TestRewindOfAPath(t *testing.T) {
	for _, c := range []struct{ name, script, path, want string }{
		{"only what is inside", "p/ p/a=1 b=1; p/a=2 b=2 p/new=1", "p", "b=2 p/ p/a=1"},
		{"the folder stays", "p/ p/a=1; p>q q/a=2", "q", "q/ q/a=1"},
		{"by its old name", "p/ p/a=1; p>q q/a=2", "p", "q/ q/a=1"},
		{"moved out", "p/ p/d/ p/d/a=1; p/d>d d/a=2 d/new=1", "p", "p/ p/d/ p/d/a=1"},
		{"moved in", "p/ a=1; a>p/a p/a=2", "p", "a=2 p/"},
		{"moved in, and its place is taken", "p/ a=1; p/n/ a>p/n/a a=2", "p", "a=2 p/ p/n/ p/n/a=1"},
		{"moved in over another", "p/ p/a=1 d/ d/a=2; -p/a d/a>p/a -d", "p", "p/ p/a(!)=2 p/a=1"},
		{"deleted with its parent", "d/ d/p/ d/p/a=1 d/b=1; -d", "d/p", "d/ d/p/ d/p/a=1"},
		{"renamed and deleted", "p/ p/a=1; p>q; -q", "q", "q/ q/a=1"},
		{"deleted and made again", "p/ p/a=1; -p; p/ p/b=2", "p", "p/ p/a=1"},
		{"set aside and made again", "p/ p/a=1; p>old p/ p/b=2", "p", "p/ p/a=1"},
		{"a folder made since", "a=1; p/ p/b=1", "p", "a=1 p/"},
		{"a file", "a=1 b=1; a=2 b=2", "A", "a=1 b=2"},
		{"a file made since", "a=1; b=1", "b", "a=1"},
		{"a file made again", "a=1; -a; a=2", "a", "a=1"},
		{"a cycle", "p/ p/d/; p/d>d p>d/p", "d/p", "!inside itself"},
		{"nothing", "a=1; a=2", "b", "!nothing at"},
		{"a bad path", "a=1; a=2", "../a", "!no synced file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t).do(c.script)
			_, err := w.rewind(core.Path(c.path), 1)
			w.expect(err, c.want)
		})
	}
}

func TestTooDeep(t *testing.T) {
	script, deepest := "", ""
	for range core.MaxDepth - 1 {
		deepest += "d/"
		script += deepest + " "
	}
	w := newWorld(t).do(script + "p/ p/q/; -p/q; p>" + deepest + "p")
	_, err := w.rewind(core.Path(deepest+"p"), 1)
	w.expect(err, "!folders deep")
	_, err = w.restore(w.find(core.Path(deepest+"p/q")), api.Restore{})
	w.expect(err, "!folders deep")
}

func TestRestore(t *testing.T) {
	for _, c := range []struct {
		name, script, path string
		all                bool
		want               string
		left               int
	}{
		{name: "parents come back", script: "d/ d/e/ d/e/a=1 d/b=1; -d", path: "d/e/a", want: "d/ d/e/ d/e/a=1"},
		{name: "into the new folder", script: "d/ d/a=1; -d; D/", path: "d/a", want: "D/ D/a=1"},
		{name: "a file has the parent's name", script: "d/ d/a=1; -d; d=2", path: "d/a", want: "d(!)/ d(!)/a=1 d=2"},
		{name: "the newest deletion", script: "a=1; -a; a=2; -a", path: "a", want: "a=2"},
		{name: "by its path when deleted", script: "d/ d/a=1; -d/a; d>e", path: "d/a", want: "e/ e/a=1"},
		{name: "what went with it", script: "d/ d/a=1 d/b=1; -d/a; -d", path: "d", want: "d/ d/b=1", left: 1},
		{name: "emptied first", script: "d/ d/e/ d/e/a=1 d/b=1; -d/b; -d/e/a; -d", path: "d", want: "d/ d/e/ d/e/a=1", left: 1},
		{name: "all", script: "d/ d/a=1; -d/a; d/a=2; -d/a; d/a=3; -d", path: "d", all: true, want: "d/ d/a(!)=2 d/a(!, 2)=1 d/a=3"},
		{name: "all of a live folder", script: "d/ d/a=1 b=1; -d -b; d/ d/a=2 d/c=1; -d/c", path: "d", all: true, want: "d/ d/a(!)=1 d/a=2 d/c=1"},
		{name: "all of the space", script: "d/ d/a=1 b=1; -d; -b", all: true, want: "b=1 d/ d/a=1"},
		{name: "a live file", script: "a=1", path: "a", want: "!not in the trash"},
		{name: "a live folder", script: "d/ d/a=1; -d/a", path: "d", want: "!not in the trash"},
		{name: "all of nothing", script: "d/", path: "d", all: true, want: "!nothing to restore"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t).do(c.script)
			outcome, err := w.restore(w.find(core.Path(c.path)), api.Restore{All: c.all})
			if w.expect(err, c.want); outcome.Left != c.left {
				t.Errorf("%d are left, want %d", outcome.Left, c.left)
			}
		})
	}
}

func TestRestoreFollowsASplitDelete(t *testing.T) {
	each := func(format string, from, to int) (script string) {
		for i := from; i < to; i++ {
			script += fmt.Sprintf(format, i)
		}
		return script
	}
	for pause, left := range map[time.Duration]int{0: 1, time.Hour: 1 + 2*fullCommit} {
		w := newWorld(t).do("d/ d/old=1 d/last=1" + each(" d/%d=1", 0, 2*fullCommit) + "; -d/old;" + each(" -d/%d", 0, fullCommit))
		w.device = core.DeviceID{1}
		w.do("other=1")
		w.device = core.DeviceID{}
		w.do(each(" -d/%d", fullCommit, 2*fullCommit))
		w.clock = w.clock.Add(pause)
		outcome, err := w.do("-d").restore(w.find("d"), api.Restore{})
		if err != nil || outcome.Left != left || outcome.Counts[api.ChangeRestored]+left != 3+2*fullCommit {
			t.Errorf("after a pause of %v: %v with %d left, %v", pause, outcome.Counts, outcome.Left, err)
		}
	}
}

func TestDamageAndQuotaRefuseTheWhole(t *testing.T) {
	w := newWorld(t).do("d/ d/a=1 d/b=2; -d")
	w.damaged = core.BlobID{'2'}
	_, err := w.rewind("", 1)
	w.expect(err, `!"d/b" is damaged`)
	w.damaged, w.space.Quota = core.BlobID{}, '2'
	_, err = w.restore(w.find("d"), api.Restore{})
	w.expect(err, "!quota")
}

func TestAtTime(t *testing.T) {
	w := newWorld(t)
	_, err := w.reader().AtTime(t.Context(), start)
	w.expect(err, "!nothing has been synced")
	w.do(strings.Repeat(";", 2*core.MaxRecords+100))
	const firstKept, nextKept = core.MaxRecords + 10, 2*core.MaxRecords + 50
	for i := range w.commits {
		w.commits[i].Thinned = i+1 != firstKept && i+1 < nextKept
	}
	for second, want := range map[int]Target{
		0: {}, firstKept - 1: {},
		firstKept:    {Seq: firstKept},
		nextKept - 1: {Seq: firstKept, Inexact: true},
		nextKept + 1: {Seq: nextKept + 1},
		1e6:          {Seq: w.space.Head.Seq},
	} {
		got, err := w.reader().AtTime(t.Context(), start.Add(time.Duration(second)*time.Second))
		if want.Seq == 0 {
			w.expect(err, "!works is "+w.commits[firstKept-1].Time.Format(time.RFC3339))
		} else if err != nil || got.Seq != want.Seq || got.Inexact != want.Inexact {
			t.Errorf("at second %d: got %+v and %v, want %+v", second, got, err, want)
		}
	}
}

// crowded has changed one file in its root in each commit, up to the last.
type crowded struct {
	*world
	deleted bool
	last    int64
}

func (c crowded) ListNodes(_ context.Context, _ core.SpaceID, query core.NodeQuery) (page core.NodePage, _ error) {
	for seq := query.After.Seq + 1; len(page.Nodes) < query.Limit && seq <= c.last; seq++ {
		n := core.Node{Place: core.Place{Parent: root, Name: "f"}, Kind: core.KindFile, Deleted: c.deleted, Seq: seq}
		binary.BigEndian.PutUint64(n.ID[8:], uint64(seq))
		page.Nodes = append(page.Nodes, n)
	}
	return page, nil
}

func TestTooManyChanges(t *testing.T) {
	w := newWorld(t).do("d/")
	_, err := NewReader(crowded{w, true, core.MaxChangeNodes + 1}, w.space).Restore(t.Context(), root, api.Restore{All: true}, "pc")
	w.expect(err, "!a folder at a time")
	reader := NewReader(crowded{w, false, core.MaxChangeNodes + 2}, w.space)
	_, err = reader.Rewind(t.Context(), api.Rewind{Checkpoint: "1"}, "pc")
	w.expect(err, "!a folder at a time")
	_, err = reader.Rewind(t.Context(), api.Rewind{Checkpoint: "1", Path: "d"}, "pc")
	w.expect(err, "d/")
	p, err := NewReader(crowded{w, false, keptUncounted + 11}, w.space).Rewind(t.Context(), api.Rewind{Checkpoint: "1"}, "pc")
	if len(p.edits) != keptUncounted+10 {
		t.Errorf("a rewind that fits has %d changes: %v", len(p.edits), err)
	}
}

// thinning thins the first commit as soon as a rewind reads the changes.
type thinning struct{ *world }

func (s thinning) ListNodes(ctx context.Context, space core.SpaceID, query core.NodeQuery) (core.NodePage, error) {
	s.commits[0].Thinned = true
	return s.world.ListNodes(ctx, space, query)
}

func TestATargetThinnedDuringTheReadsIsStale(t *testing.T) {
	w := newWorld(t).do("a=1; a=2")
	_, err := NewReader(thinning{w}, w.space).Rewind(t.Context(), api.Rewind{Time: w.commits[0].Time}, "pc")
	if !errors.Is(err, core.ErrStale) {
		t.Errorf("got %v", err)
	}
}
