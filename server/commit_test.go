package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/server"
)

func TestCommitReachesTheTree(t *testing.T) {
	ana := newRig(t).newUser("ana")
	part := chunk("12345")
	content := manifestOf(part, part)
	ana.upload(content, part).is(http.StatusNoContent)
	op := ana.create("caf\u00e9.psd", content)
	op.Version.ModTime, op.Version.Exec = -5, true
	at := decode[core.Position](ana.commit(op))

	want := api.Page{Position: at, Nodes: []core.Node{{
		ID: op.Node, Place: op.To, Kind: core.KindFile, Seq: 1, Changed: at.Time,
		Version: core.Version{ID: op.Version.ID, Manifest: content.ID, Size: 10, ModTime: -5, Exec: true, Device: ana.device, Epoch: ana.space.Epoch},
	}}}
	if diff := cmp.Diff(want, decode[api.Page](ana.get("tree"))); diff != "" || at.Commit.IsZero() {
		t.Errorf("at %+v: %s", at, diff)
	}
}

func TestConflictsApplyNothing(t *testing.T) {
	ana := newRig(t).newUser("ana")
	ana.commit(ana.mkdir("taken")).is(http.StatusOK)
	ops := []api.Op{ana.mkdir("TAKEN"), ana.mkdir("fine"), ana.create("file", manifestOf())}
	want := []api.Conflict{
		{Op: 0, Node: ops[0].Node, Reason: api.ConflictNameTaken},
		{Op: 2, Node: ops[2].Node, Reason: api.ConflictMissingManifest},
	}
	got := ana.commit(ops...).refused(api.CodeConflict, "2 of 3").Conflicts
	if tree := ana.walk("tree"); !slices.Equal(got, want) || tree != "taken" {
		t.Errorf("got %+v and the tree %q", got, tree)
	}
}

func TestDeletedFoldersComeBackOnlyToAFreeName(t *testing.T) {
	ana := newRig(t).newUser("ana")
	outer, inner, rival, child := ana.mkdir("outer"), ana.mkdir("inner"), ana.mkdir("OUTER"), ana.mkdir("child")
	inner.To.Parent, child.To.Parent = outer.Node, inner.Node
	remove := func(op api.Op) api.Op { return api.Op{Kind: api.OpDelete, Node: op.Node} }
	ana.commit(outer, inner, remove(inner), remove(outer), rival).is(http.StatusOK)
	if got := ana.commit(child).refused(api.CodeConflict, "").Conflicts[0].Reason; got != api.ConflictNoParent {
		t.Errorf("got %s", got)
	}
	ana.commit(remove(rival), child).is(http.StatusOK)
	if got := ana.walk("tree"); got != "outer inner child" {
		t.Errorf("the tree is %q", got)
	}
}

func TestMalformedCommits(t *testing.T) {
	ana := newRig(t).newUser("ana")
	ana.commit().refused(api.CodeInvalid, "at least one")
	ana.commit(ana.mkdir("fine"), ana.mkdir("a:b")).refused(api.CodeInvalid, `ops[1]: mkdir: the name "a:b" contains ':'`)
	for body, saying := range map[string]string{
		`{"id": "7", "ops": []}`:         "UUID",
		`{"ops": [null]}`:                `ops[0]: op is ""`,
		`{"ops": [{}, {"node": "7"}]}`:   "ops[1]: invalid UUID",
		`{"ops": [{"to": {"name": 7}}]}`: "ops[0]: to.name cannot be a JSON number",
	} {
		ana.send("POST", "commit", []byte(body)).refused(api.CodeInvalid, saying)
	}
	ops := make([]api.Op, api.MaxCommitOps+1)
	for i := range ops {
		ops[i] = ana.mkdir(fmt.Sprint(i))
	}
	ana.commit(ops...).refused(api.CodeTooLarge, "1000")
	ana.commit(ops[1:]...).is(http.StatusOK)
}

func TestRetriedCommitGetsItsFirstAnswer(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	commit := api.Commit{ID: core.NewID[core.CommitID](), Ops: []api.Op{ana.mkdir("a")}}

	// The first try lands in another process while the retry is between its read and its write.
	other := ana.via(r.start(r.meta.MetaStore, server.Options{}))
	var first core.Position
	r.meta.beforeApply = func() error {
		r.meta.beforeApply = nil
		first = decode[core.Position](other.post("commit", commit))
		return nil
	}
	racing := decode[core.Position](ana.post("commit", commit))
	ana.commit(ana.mkdir("b")).is(http.StatusOK)
	late := decode[core.Position](ana.post("commit", commit))
	if first.Commit != commit.ID || racing != first || late != first {
		t.Errorf("first %+v, racing %+v, late %+v", first, racing, late)
	}
}

func TestRacingCommits(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		const devices, rounds = 12, 10
		processes := []*client{ana, ana.via(r.start(r.meta, server.Options{})), ana.via(r.start(r.meta, server.Options{}))}
		var racers sync.WaitGroup
		for device := range devices {
			racers.Go(func() {
				c := processes[device%len(processes)]
				for round := range rounds {
					own, contested := c.commit(c.mkdir(fmt.Sprint(device, "-", round))), c.commit(c.mkdir(fmt.Sprint(round)))
					if own.Code != http.StatusOK || contested.Code != http.StatusOK && contested.Code != http.StatusConflict {
						t.Errorf("got %s and %s", own.Body, contested.Body)
					}
				}
			})
		}
		racers.Wait()
		nodes := decode[api.Page](ana.get("tree")).Nodes
		if len(nodes) != devices*rounds+rounds {
			t.Errorf("%d commits went through", len(nodes))
		}
		for i, n := range nodes {
			if n.Seq != int64(i+1) || i > 0 && !n.Changed.After(nodes[i-1].Changed) {
				t.Fatalf("commit %d is numbered %d, at %v", i+1, n.Seq, n.Changed)
			}
		}
	})
}

func TestStoreFailuresInACommit(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		failWith := func(err error) answer {
			r.meta.beforeApply = func() error { return err }
			return ana.commit(ana.mkdir("a"))
		}
		failWith(core.ErrStale).refused(api.CodeUnavailable, "send it again")
		failWith(fmt.Errorf("write: %w", core.ErrNoSpace)).refused(api.CodeUnavailable, "no storage space")
		refusal := failWith(errors.New("/srv/private broke")).refused(api.CodeInternal, "log")
		if strings.Contains(refusal.Message, "private") || !strings.Contains(r.log.String(), "/srv/private broke") {
			t.Errorf("told %q, logged %q", refusal.Message, &r.log)
		}
		failWith(nil).is(http.StatusOK)
	})
}

// FuzzCommit sends any body to a small tree. It must be refused and change nothing,
// or leave a tree.
func FuzzCommit(f *testing.F) {
	const placeholder = "ffffffff-ffff-ffff-ffff-ffffffffffff" // stands for the root, whose ID is random
	var root core.NodeID
	must(f, root.UnmarshalText([]byte(placeholder)))
	content := manifestOf()
	version := func(n byte) api.NewVersion { return api.NewVersion{ID: core.VersionID{n}, Manifest: content.ID} }
	a, b, file := core.NodeID{1}, core.NodeID{2}, core.NodeID{3}
	encode := func(ops ...api.Op) string {
		body, err := json.Marshal(api.Commit{Ops: ops})
		must(f, err)
		return string(body)
	}
	setUp := encode(
		api.Op{Kind: api.OpMkdir, Node: a, To: core.Place{Parent: root, Name: "a"}},
		api.Op{Kind: api.OpMkdir, Node: b, To: core.Place{Parent: a, Name: "b"}},
		api.Op{Kind: api.OpCreate, Node: file, To: core.Place{Parent: b, Name: "f"}, Version: version(1)},
	)
	f.Add(setUp)
	f.Add(encode(
		api.Op{Kind: api.OpMove, Node: b, From: core.Place{Parent: a, Name: "b"}, To: core.Place{Parent: root, Name: "c"}},
		api.Op{Kind: api.OpDelete, Node: file, Base: version(1).ID},
		api.Op{Kind: api.OpDelete, Node: b},
		api.Op{Kind: api.OpUpdate, Node: file, Base: version(1).ID, Version: version(2)},
	))

	f.Fuzz(func(t *testing.T, body string) {
		ana := newRig(t).newUser("ana")
		send := func(body string) answer {
			return ana.send("POST", "commit", []byte(strings.ReplaceAll(body, placeholder, ana.space.Root.String())))
		}
		ana.upload(content).is(http.StatusNoContent)
		send(setUp).is(http.StatusOK)
		sent := send(body)
		page := decode[api.Page](ana.get("tree"))
		if sent.Code >= http.StatusInternalServerError || (sent.Code == http.StatusOK) != (page.Seq == 2) {
			t.Fatalf("answered %d %s, and the space is at %d", sent.Code, sent.Body, page.Seq)
		}
		checkTree(t, ana.space.Root, page.Nodes)
	})
}

func checkTree(t *testing.T, root core.NodeID, nodes []core.Node) {
	byID, taken := map[core.NodeID]core.Node{}, map[core.Slot]bool{}
	for _, n := range nodes {
		slot := core.Slot{Parent: n.Parent, Key: names.Fold(n.Name)}
		if taken[slot] || names.Check(n.Name) != nil {
			t.Fatalf("%+v has a name that is taken or forbidden", n)
		}
		byID[n.ID], taken[slot] = n, true
	}
	for _, n := range nodes {
		for steps, above := 0, n; above.Parent != root; steps++ {
			if above = byID[above.Parent]; above.Kind != core.KindDir || steps > len(nodes) {
				t.Fatalf("no folders lead from %+v to the root", n)
			}
		}
	}
}
