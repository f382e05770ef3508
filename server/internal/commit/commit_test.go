package commit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

func outcome(w *world, conflicts []api.Conflict) string {
	var reasons []string
	for _, c := range conflicts {
		reasons = append(reasons, fmt.Sprintf("%d:%s:%s", c.Op, labelOf(c.Node), c.Reason))
	}
	if reasons == nil {
		return paths(w.nodes)
	}
	return strings.Join(reasons, " ")
}

func TestRules(t *testing.T) {
	const (
		file    = "create F root/f v1"
		nested  = "mkdir A root/a; mkdir B A/b; create F B/f v1"
		trashed = nested + "; delete F v1; delete B; delete A"
	)
	for _, c := range []struct{ name, before, ops, want string }{
		{"a folder and its content in one commit", "", nested, "a/ a/b/ a/b/f@v1"},
		{"a child before its folder", "", "create F A/f v1; mkdir A root/a", "0:F:no_parent"},
		{"a file is no folder", file, "mkdir A F/a", "0:A:no_parent"},
		{"an ID in use", nested, "mkdir A root/x; create F root/y v2; mkdir F root/z", "0:A:node_exists 1:F:node_exists 2:F:node_exists"},
		{"the root cannot be made, moved or deleted", nested, "mkdir root A/r; move root A/r A/s; delete root", "0:root:node_exists 1:root:no_node 2:root:no_node"},
		{"a name taken by case", file, "mkdir A root/F", "0:A:name_taken"},
		{"a name taken by full folding", "mkdir A root/Straße", "mkdir B root/STRASSE", "0:B:name_taken"},
		{"a name taken within the commit", "", "mkdir A root/a; mkdir B root/A", "1:B:name_taken"},
		{"a name freed within the commit", file, "delete F v1; create G root/f v2", "f@v2"},
		{"one name in two folders", nested, "create G A/f v2", "a/ a/b/ a/b/f@v1 a/f@v2"},

		{"an edit", file, "update F v1 v2", "f@v2"},
		{"two edits", file, "update F v1 v2; update F v2 v3", "f@v3"},
		{"an edit of an old version", file + "; update F v1 v2", "update F v1 v3", "0:F:stale_version"},
		{"an edit of nothing", "", "update F v1 v2", "0:F:no_node"},
		{"an edit of a folder", nested, "update A v1 v2", "0:A:wrong_kind"},
		{"a version ID used before", file, "create G root/g v1; update F v1 v1", "0:G:version_exists 1:F:version_exists"},
		{"a version ID used twice", "", file + "; create G root/g v1", "1:G:version_exists"},
		{"a manifest that is not there", file, "update F v1 v2?; create G root/g v3?", "0:F:missing_manifest 1:G:missing_manifest"},

		{"a folder moves with its content", nested, "move B A/b root/c", "a/ c/ c/f@v1"},
		{"a rename by case alone", file, "move F root/f root/F", "F@v1"},
		{"a swap through a third name", file + "; create G root/g v2", "move F root/f root/t; move G root/g root/f; move F root/t root/g", "f@v2 g@v1"},
		{"a move from where it is not", nested, "move F A/f root/f; move F B/F root/f", "0:F:moved 1:F:moved"},
		{"a move onto a name", nested, "move F B/f root/A", "0:F:name_taken"},
		{"a move into itself", nested, "move A root/a A/a; move A root/a B/a", "0:A:cycle 1:A:cycle"},
		{"a cycle made by two moves", "mkdir A root/a; mkdir B root/b", "move A root/a B/a; move B root/b A/b", "1:B:cycle"},
		{"a cycle through a deleted folder", nested + "; delete F v1; delete B", "move A root/a B/a", "0:A:cycle"},
		{"a folder brought back inside itself", trashed, "mkdir A B/a", "0:A:cycle"},
		{"a parent and child trade places", nested, "move B A/b root/b; move A root/a B/a", "b/ b/a/ b/f@v1"},
		{"move, edit and delete", nested, "move F B/f root/f; update F v1 v2; delete F v2", "a/ a/b/"},

		{"a tree deleted from below", nested, "delete F v1; delete B; delete A", ""},
		{"a folder with content", nested, "delete B", "0:B:not_empty"},
		{"a folder emptied by a move", nested, "move F B/f root/f; delete B", "a/ f@v1"},
		{"a folder filled within the commit", "mkdir A root/a", "create F A/f v1; delete A", "1:A:not_empty"},
		{"a refused delete keeps the folders", nested, "delete F v0; delete B; delete A", "0:F:stale_version 1:B:not_empty 2:A:not_empty"},
		{"a file deleted with no base", file, "delete F", "0:F:stale_version"},
		{"what is deleted cannot be moved or deleted", trashed, "delete F v1; move A root/a root/b", "0:F:no_node 1:A:no_node"},

		{"an edit brings back the file and its folders", trashed, "update F v1 v2", "a/ a/b/ a/b/f@v2"},
		{"a new file brings back only its folders", trashed, "create G B/g v2", "a/ a/b/ a/b/g@v2"},
		{"a move brings back the folders", trashed + "; mkdir C root/c", "move C root/c B/c", "a/ a/b/ a/b/c/"},
		{"a file and a folder come back elsewhere", trashed, "create F root/g v2; mkdir B root/c", "c/ g@v2"},
		{"a node keeps its kind", trashed, "mkdir F root/f; create A root/a v2", "0:F:wrong_kind 1:A:wrong_kind"},
		{"an edit of a deleted file's old version", trashed, "update F v0 v2", "0:F:stale_version"},
		{"a deleted file's name was taken", file + "; delete F v1; mkdir A root/F", "update F v1 v2", "0:F:name_taken"},
		{"a deleted folder's name was taken", trashed + "; mkdir C root/A", "update F v1 v2; mkdir D B/d", "0:F:no_parent 1:D:no_parent"},
		{"a move frees the name that its folder needs", trashed + "; mkdir C root/a", "move C root/a A/c", "a/ a/c/"},
		{"a refused operation brings nothing back", trashed, "create G B/g v2?; mkdir C root/a", "0:G:missing_manifest"},
		{"a folder brought back is not empty", trashed, "update F v1 v2; delete A", "1:A:not_empty"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld()
			if c.before != "" {
				w.mustCommit(t, c.before)
			}
			_, conflicts := w.commit(t, parseOps(c.ops))
			if got := outcome(w, conflicts); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDepth(t *testing.T) {
	w := newWorld()
	chain := []string{"mkdir A root/a; mkdir B A/b; create F B/f v1; mkdir 1 root/d"}
	for level := 2; level <= core.MaxDepth; level++ {
		chain = append(chain, fmt.Sprintf("mkdir %d %d/d", level, level-1))
	}
	w.mustCommit(t, strings.Join(chain, "; ")+"; create G 256/g v2")
	refuse := func(ops, want string) {
		t.Helper()
		if _, conflicts := w.commit(t, parseOps(ops)); conflicts == nil || outcome(w, conflicts) != want {
			t.Errorf("%s: got %+v, want %s", ops, conflicts, want)
		}
	}
	refuse("mkdir X 256/x; move A root/a 256/a", "0:X:too_deep 1:A:too_deep")

	// A moved folder's content is not measured, so B ends up one level too deep.
	w.mustCommit(t, "move A root/a 255/a")
	refuse("create H B/h v3", "0:H:too_deep")
	w.mustCommit(t, "update F v1 v4; move B A/b root/b")
}

func TestChangeSet(t *testing.T) {
	w := newWorld()
	w.mustCommit(t, "mkdir A root/a; create F A/f v1")
	ops := parseOps("update F v1 v2; move F A/f A/G; update F v2 v3")
	ops[2].Version.ModTime, ops[2].Version.Exec = 7, true
	got, _ := w.commit(t, ops)

	at := start.Add(time.Microsecond) // The clock has not moved since the first commit.
	device, epoch := label[core.DeviceID]("device"), label[core.Epoch]("epoch")
	want := core.ChangeSet{
		Commit: label[core.CommitID]("commit"), Seq: 2, Epoch: epoch, Time: at, Device: device,
		Manifests: []core.BlobID{knownManifest.ID},
		Tally:     core.Tally{RunFrom: 1, RunTime: at}, // the move opens a run
		Nodes: []core.SlottedNode{{Key: "g", Node: core.Node{
			ID: label[core.NodeID]("F"), Place: core.Place{Parent: label[core.NodeID]("A"), Name: "G"},
			Kind: core.KindFile, Seq: 2, Changed: at,
			Version: core.Version{
				ID: label[core.VersionID]("v3"), Previous: label[core.VersionID]("v1"),
				Manifest: knownManifest.ID, Size: 42, ModTime: 7, Exec: true, Device: device, Epoch: epoch,
			},
		}}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	deleted := w.mustCommit(t, "delete F v3")
	if deleted.Manifests != nil || deleted.Nodes[0].Version != want.Nodes[0].Version {
		t.Errorf("a delete must keep the last version and name no manifest: %+v", deleted)
	}
}

func TestTimeRises(t *testing.T) {
	for ahead, want := range map[time.Duration]time.Duration{
		-time.Hour:             time.Microsecond,
		999 * time.Nanosecond:  time.Microsecond,
		5500 * time.Nanosecond: 5 * time.Microsecond,
	} {
		if got := timeAfter(start, start.Add(ahead)).Sub(start); got != want {
			t.Errorf("with the clock %v ahead, the time rose by %v, want %v", ahead, got, want)
		}
	}
}

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		op    string
		spoil func(*api.Op)
		want  string
	}{
		{"delete F", func(op *api.Op) { op.Kind = "remove" }, `op is "remove"`},
		{"delete F", func(op *api.Op) { op.Node = core.NodeID{} }, "delete needs node"},
		{"mkdir A root/a", func(op *api.Op) { op.To.Parent = core.NodeID{} }, "mkdir needs to.parent"},
		{"mkdir A root/a", func(op *api.Op) { op.To.Name = "" }, "is empty"},
		{"mkdir A root/a", func(op *api.Op) { op.To.Name = ".." }, `".."`},
		{"mkdir A root/a", func(op *api.Op) { op.To.Name = "cafe\u0301" }, "NFC"},
		{"create F root/f v1", func(op *api.Op) { op.To.Name = "a:b" }, `"a:b" contains ':'`},
		{"create F root/f v1", func(op *api.Op) { op.Version.ID = core.VersionID{} }, "create needs version.id"},
		{"update F v1 v2", func(op *api.Op) { op.Version.Manifest = core.BlobID{} }, "update needs version.manifest"},
		{"update F v1 v2", func(op *api.Op) { op.Base = core.VersionID{} }, "update needs base"},
		{"move F root/f root/g", func(op *api.Op) { op.From = core.Place{} }, "move needs from"},
		{"move F root/f root/g", func(op *api.Op) { op.To.Name = strings.Repeat("n", 1<<20) }, "shorten it"},
	} {
		ops := parseOps("delete X; " + c.op)
		c.spoil(&ops[1])
		err := Check(ops)
		if api.CodeOf(err) != api.CodeInvalid || !strings.HasPrefix(err.Error(), "ops[1]: ") ||
			!strings.Contains(err.Error(), c.want) || len(err.Error()) > 500 {
			t.Errorf("got %.600v, want a short refusal of ops[1] with %q", err, c.want)
		}
	}
	if err := Check(nil); api.CodeOf(err) != api.CodeInvalid {
		t.Errorf("an empty commit: %v", err)
	}
}
