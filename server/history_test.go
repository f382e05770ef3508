package server_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

func (c *client) store(text string) core.Blob {
	content := manifestOf(chunk(text))
	c.upload(chunk(text), content).is(http.StatusNoContent)
	return content
}

func (c *client) commitAll(ops []api.Op) {
	for batch := range slices.Chunk(ops, api.MaxCommitOps) {
		c.commit(batch...).is(http.StatusOK)
	}
}

func (c *client) createFiles(count int, text string) (files []api.Op) {
	content := c.store(text)
	for i := range count {
		files = append(files, c.create(fmt.Sprint(text, i), content))
	}
	c.commitAll(files)
	return files
}

// overwrite replaces each operation with the next for its file.
func (c *client) overwrite(files []api.Op, text string) {
	content := c.store(text)
	for i, op := range files {
		version := api.NewVersion{ID: core.NewID[core.VersionID](), Manifest: content.ID, ModTime: op.Version.ModTime + 1}
		files[i] = api.Op{Kind: api.OpUpdate, Node: op.Node, Base: op.Version.ID, Version: version}
	}
	c.commitAll(files)
}

func deleting(op api.Op) api.Op {
	return api.Op{Kind: api.OpDelete, Node: op.Node, Base: op.Version.ID}
}

func (c *client) checkpoint(name string) core.Checkpoint {
	return decode[core.Checkpoint](c.post("checkpoints", api.NewCheckpoint{Name: name}))
}

func (c *client) checkpoints() []core.Checkpoint {
	return decode[api.Checkpoints](c.get("checkpoints")).Checkpoints
}

func (c *client) describe() api.Space { return decode[api.Space](c.get("space")) }

func nodeRoute(node core.NodeID, verb string) string { return "nodes/" + node.String() + "/" + verb }

func TestAVersionComesBackOutOfTheTrash(t *testing.T) {
	r := newRig(t)
	ana, bo := r.newUser("ana"), r.newUser("bo")
	files := ana.createFiles(1, "art")
	first, node := files[0], files[0].Node
	ana.overwrite(files, "worse")
	ana.commit(deleting(files[0])).is(http.StatusOK)

	if found := decode[api.Found](ana.get("lookup?path=ART0")); found != (api.Found{Node: node, Kind: core.KindFile, Deleted: true}) {
		t.Errorf("found %+v", found)
	}
	if items := decode[api.Trash](ana.get("trash")).Items; len(items) != 1 || items[0].Path != "art0" || items[0].Size != 5 {
		t.Errorf("the trash has %+v", items)
	}
	request := api.Restore{ID: core.NewID[core.CommitID](), Version: first.Version.ID}
	bo.get("lookup?path=art0").refused(api.CodeNotFound, "nothing at")
	bo.get(nodeRoute(node, "history")).refused(api.CodeNotFound, "no file")
	bo.post(nodeRoute(node, "restore"), request).refused(api.CodeNotFound, "no file")
	bo.post(nodeRoute(bo.createFiles(1, "art")[0].Node, "restore"), request).refused(api.CodeNotFound, "no version")

	outcome := decode[api.Outcome](ana.post(nodeRoute(node, "restore"), request))
	again := decode[api.Outcome](ana.post(nodeRoute(node, "restore"), request))
	if outcome.Counts[api.ChangeRestored] != 1 || !reflect.DeepEqual(outcome, again) {
		t.Errorf("got %+v, and then %+v", outcome, again)
	}
	versions := decode[api.History](ana.get(nodeRoute(node, "history"))).Versions
	if len(versions) != 3 || versions[0].Manifest != first.Version.Manifest || versions[0].ModTime != 0 || versions[0].Device != "laptop" {
		t.Errorf("the history is %+v", versions)
	}
	if same := decode[api.Outcome](ana.post(nodeRoute(node, "restore"), api.Restore{Version: versions[0].ID})); same.Head != outcome.Head {
		t.Errorf("restoring the present version led to %+v", same)
	}
}

func TestALargeFolderComesBackInOneCommit(t *testing.T) {
	ana := newRig(t).newUser("ana")
	folder, content := ana.mkdir("d"), ana.store("x")
	made, deletes := []api.Op{folder}, []api.Op{}
	for i := range api.MaxCommitOps + 10 {
		file := ana.create(fmt.Sprint(i), content)
		file.To.Parent = folder.Node
		made, deletes = append(made, file), append(deletes, deleting(file))
	}
	ana.commitAll(made)
	ana.commitAll(deletes[:1])
	ana.commitAll(append(deletes[1:], deleting(folder)))
	head := ana.describe().Seq
	outcome := decode[api.Outcome](ana.post(nodeRoute(folder.Node, "restore"), api.Restore{}))
	if outcome.Head.Seq != head+1 || outcome.Counts[api.ChangeRestored] != len(made)-1 || outcome.Left != 1 || len(outcome.Changes) != api.MaxOutcomeChanges {
		t.Errorf("got %v at %d, with %d left and %d listed", outcome.Counts, outcome.Head.Seq, outcome.Left, len(outcome.Changes))
	}
}

func TestRewindIsPreviewedConfirmedAndUndone(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	files := ana.createFiles(2, "good")
	request := api.Rewind{ID: core.NewID[core.CommitID](), Time: ana.describe().Time, DryRun: true}
	ana.overwrite(files, "bad")
	request.Plan = decode[api.Outcome](ana.post("rewind", request)).Plan
	ana.commit(ana.mkdir("note")).is(http.StatusOK)
	ana.post("rewind", request).refused(api.CodeConflict, "preview it again")
	request.Plan = ""
	request.Plan, request.DryRun = decode[api.Outcome](ana.post("rewind", request)).Plan, false

	// Another process saves a file again, just as the rewind is about to be applied.
	rival := ana.via(r.start(r.meta.MetaStore, server.Options{}))
	r.meta.beforeApply = func() error {
		r.meta.beforeApply = nil
		rival.overwrite(files[:1], "worse")
		return nil
	}
	outcome := decode[api.Outcome](ana.post("rewind", request))
	want := []api.Change{{Kind: api.ChangeReverted, Path: "good0"}, {Kind: api.ChangeReverted, Path: "good1"}, {Kind: api.ChangeTrashed, Path: "note"}}
	if kept := ana.checkpoints(); !slices.Equal(outcome.Changes, want) || len(kept) != 1 || kept[0].Name != outcome.Undo || kept[0].Seq != 4 {
		t.Fatalf("got %+v, with the checkpoints %+v", outcome, kept)
	}
	if again := decode[api.Outcome](ana.post("rewind", request)); again.Head != outcome.Head || again.Undo != outcome.Undo || !slices.Equal(again.Changes, want) {
		t.Errorf("the same ID gave %+v", again)
	}
	if idle := decode[api.Outcome](ana.post("rewind", api.Rewind{Time: request.Time})); idle.Head != outcome.Head || idle.Undo != "" {
		t.Errorf("a rewind with nothing to do gave %+v", idle)
	}
	undone := decode[api.Outcome](ana.post("rewind", api.Rewind{Checkpoint: outcome.Undo}))
	if undone.Counts[api.ChangeReverted] != 2 || undone.Counts[api.ChangeRestored] != 1 {
		t.Errorf("undoing gave %+v", undone)
	}
}

func TestABurstGetsOneCheckpoint(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		files := ana.createFiles(100, "good")
		expect := func(seq int64) {
			t.Helper()
			if burst := ana.describe().Burst; (burst == nil) != (seq == 0) || burst != nil && burst.Seq != seq {
				t.Fatalf("the burst is %+v, want one at %d", burst, seq)
			}
		}
		ana.overwrite(files[:49], "bad")
		expect(0)
		r.meta.beforeCheckpoint = func() error { return errors.New("no checkpoints today") }
		ana.overwrite(files[49:50], "bad")
		expect(0)
		r.meta.beforeCheckpoint = nil
		ana.commit(ana.mkdir("note")).is(http.StatusOK)
		expect(1)
		ana.send("DELETE", "checkpoints/"+ana.describe().Burst.Name, nil).is(http.StatusNoContent)
		ana.overwrite(files[50:], "bad")
		expect(0)

		time.Sleep(2 * time.Minute)
		ana.overwrite(files, "worse")
		expect(5)
		ana.post("rewind", api.Rewind{Checkpoint: ana.describe().Burst.Name}).is(http.StatusOK)
		expect(0)
		ana.overwrite(ana.createFiles(100, "more"), "bad")
		expect(8)
		time.Sleep(7*24*time.Hour + time.Second)
		expect(0)
	})
}

func TestQuota(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	files := ana.createFiles(3, "four")
	ana.checkpoint("full")
	must(t, r.meta.SetQuota(t.Context(), ana.space.ID, 6))
	refusal := ana.commit(ana.mkdir("d"), ana.create("more", ana.store("x"))).refused(api.CodeQuotaExceeded, "quota")
	if want := (api.Quota{Used: 12, Limit: 6}); *refusal.Quota != want || *ana.describe().Quota != want {
		t.Errorf("got %+v, want %+v", refusal.Quota, want)
	}
	ana.overwrite(files, "same")
	ana.commit(deleting(files[0])).is(http.StatusOK)
	ana.post(nodeRoute(files[0].Node, "restore"), api.Restore{}).refused(api.CodeQuotaExceeded, "quota")
	ana.post("rewind", api.Rewind{Checkpoint: "full", DryRun: true}).refused(api.CodeQuotaExceeded, "quota")
}

func TestADamagedManifestIsListedAndRefusedUntilRepaired(t *testing.T) {
	r := newRig(t)
	ana, bo := r.newUser("ana"), r.newUser("bo")
	file, content := ana.createFiles(1, "art")[0], ana.store("art")
	ana.commit(deleting(file)).is(http.StatusOK)
	entries, err := r.meta.FindBlobs(t.Context(), ana.space.ID, core.BlobManifest, []core.BlobID{content.ID})
	must(t, err)
	must(t, r.meta.SetDamaged(t.Context(), ana.space.ID, entries, true))

	listed := decode[api.Damaged](ana.get("damaged?kind=manifest")).Blobs
	after := decode[api.Damaged](ana.get("damaged?kind=manifest&after=" + content.ID.String())).Blobs
	if !slices.Equal(listed, []api.DamagedBlob{{ID: content.ID, Size: 3}}) || len(after) > 0 || !ana.describe().Damaged || bo.describe().Damaged {
		t.Errorf("listed %+v, and then %+v", listed, after)
	}
	if got := ana.commit(ana.create("copy", content)).refused(api.CodeConflict, "").Conflicts[0].Reason; got != api.ConflictMissingManifest {
		t.Errorf("got %s", got)
	}
	ana.post(nodeRoute(file.Node, "restore"), api.Restore{}).refused(api.CodeNotFound, `"art0" is damaged`)
	ana.store("art")
	ana.post(nodeRoute(file.Node, "restore"), api.Restore{}).is(http.StatusOK)
}

func TestCheckpointNames(t *testing.T) {
	r := newRig(t)
	ana, bo := r.newUser("ana"), r.newUser("bo")
	for _, name := range []string{"good", "Good", "a/b?c#d 50%", "..", "/", "//", "Caf\u00e9", "👩\u200d🎨", strings.Repeat("x", 100)} {
		ana.checkpoint(name)
		typed := strings.ReplaceAll(name, "\u00e9", "e\u0301")
		ana.post("checkpoints", api.NewCheckpoint{Name: typed}).refused(api.CodeConflict, "already")
		route := "checkpoints/" + strings.ReplaceAll(url.PathEscape(typed), ".", "%2E")
		bo.send("DELETE", route, nil).refused(api.CodeNotFound, "no checkpoint")
		if name != "good" {
			ana.send("DELETE", route, nil).is(http.StatusNoContent)
		}
	}
	for name, saying := range map[string]string{" ": "needs a name", "a\nb": "printable", "\u202e": "printable", strings.Repeat("é", 51): "100 bytes", "before-overwrites-7": "its own"} {
		ana.post("checkpoints", api.NewCheckpoint{Name: name}).refused(api.CodeInvalid, saying)
	}
	for i := range 998 {
		must(t, r.meta.CreateCheckpoint(t.Context(), ana.space.ID, core.Checkpoint{Name: fmt.Sprint(i), Created: time.Now()}))
	}
	must(t, r.meta.CreateCheckpoint(t.Context(), ana.space.ID, core.Checkpoint{Name: "server's", Created: time.Now(), Cause: core.CauseRewind}))
	ana.checkpoint("the last")
	ana.post("checkpoints", api.NewCheckpoint{Name: "one more"}).refused(api.CodeTooLarge, "delete one")
}

func TestBadRequestsForThePast(t *testing.T) {
	ana := newRig(t).newUser("ana")
	ana.commit(ana.mkdir("d")).is(http.StatusOK)
	for route, saying := range map[string]string{
		"lookup?path=%zz": "malformed", "lookup?path=a//b": "is empty", "lookup?path=%ff": "UTF-8", "trash?limit=-1": "limit",
		"damaged": "kind must be", "damaged?kind=chunk&after=7": "64 hex digits",
		"nodes/7/history": "UUID", nodeRoute(ana.space.Root, "history"): "only files",
	} {
		ana.get(route).refused(api.CodeInvalid, saying)
	}
	ana.post("rewind", api.Rewind{}).refused(api.CodeInvalid, "either")
	ana.post("rewind", api.Rewind{Checkpoint: "a", Time: time.Now()}).refused(api.CodeInvalid, "either")
	ana.post("rewind", api.Rewind{Checkpoint: "a"}).refused(api.CodeNotFound, "no checkpoint")
	ana.post("rewind", api.Rewind{Time: time.Unix(0, 0)}).refused(api.CodeNotFound, "earliest time")
	ana.post("rewind", api.Rewind{Time: time.Now(), Path: core.Path(strings.Repeat("a/", 1<<17))}).refused(api.CodeTooLarge, "path")
}
