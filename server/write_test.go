package server_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

func TestWritesOnAStaleBase(t *testing.T) {
	for _, c := range []struct{ theirs, ours, want string }{
		{"move d e", "create d/n 1", "e e/a e/n z"},
		{"mkdir Out, mkdir Out/x, create Out/x/1 1", "mkdir out, mkdir out/x, create out/x/2 2", "Out Out/x Out/x/1 Out/x/2 d d/a z"},
		{"mkdir out", "mkdir out, mkdir d", "d d/a out z"},
		{"delete d/a", "delete d", "z"},
		{"delete d", "set-content d/a 2", "d d/a z"},
		{"set-content z 2", "move z Z", "Z d d/a"},
		{"set-content z 2", "mkdir n, set-content z 3", "1 z stale_version"},
		{"set-content d/a 2", "mkdir n, delete d", "1 d/a stale_version, 1 d not_empty"},
		{"create d/n 1", "delete d", "0 d not_empty"},
		{"move d/a rescued", "delete d", "0 d/a moved"},
		{"delete d, mkdir d", "create d/n 1", "0 d/n no_parent"},
		{"create N 1", "create n 1", "0 n name_taken"},
		{"move d out", "mkdir out", "0 out name_taken"},
		{"mkdir out", "mkdir out, delete out", "0 out name_taken"},
		{"create n 1", "set-content n 1, create x/y 1, set-content d 1, move d d/e, move z D, create z/y 1",
			"0 n no_node, 1 x/y no_parent, 2 d wrong_kind, 3 d/e cycle, 4 D name_taken, 5 z/y no_parent"},
	} {
		t.Run(c.theirs+" then "+c.ours, func(t *testing.T) {
			ana := newRig(t).newUser("ana")
			base := ana.edit("mkdir d", "create d/a 1", "create z 1")
			head := ana.edit(strings.Split(c.theirs, ", ")...)
			got := ana.writeOn(base, "", parseEdits(strings.Split(c.ours, ", ")...)...)
			if got.Code == http.StatusOK {
				expect(ana, ana.paths("versions/head/tree?"), c.want)
				return
			}
			var lines []string
			for _, conflict := range got.refused(api.CodeConflict, "nothing was changed").Conflicts {
				lines = append(lines, fmt.Sprint(conflict.Op, " ", conflict.Path, " ", conflict.Reason))
			}
			expect(ana, strings.Join(lines, ", "), c.want)
			expect(ana, ana.version(), head)
		})
	}
}

func TestModTimeAndExec(t *testing.T) {
	ana := newRig(t).newUser("ana")
	at := time.Date(1969, 2, 3, 4, 5, 6, 7, time.UTC)
	ana.writeOn(ana.version(), "", api.Edit{Kind: api.EditCreate, Path: "run", Content: []byte{}, ModTime: at, Exec: new(true)}).is(http.StatusOK)
	made := ana.all("versions/head/tree?", nil).Nodes[0]
	ana.edit("set-content run 2")
	saved := ana.all("versions/head/tree?", nil).Nodes[0]
	if !made.ModTime.Equal(at) || !made.Exec || !saved.Exec || !saved.ModTime.After(at) {
		t.Errorf("got %+v, and then %+v", made, saved)
	}
}

func TestDeletingAFolderOfSeveralBatches(t *testing.T) {
	ana := newRig(t).newUser("ana")
	folder, content := ana.mkdir("big"), ana.store("x")
	ops := []api.Op{folder}
	for i := range 2*core.MaxRecords + 1 {
		op := ana.create(fmt.Sprint(i), content)
		op.To.Parent = folder.Node
		ops = append(ops, op)
	}
	ana.commitAll(ops)
	expect(ana, len(ana.all("versions/head/tree?", nil).Nodes), len(ops))
	before, seq := ana.version(), ana.describe().Seq
	ana.edit("delete big")
	expect(ana, ana.paths("versions/head/tree?"), "")
	expect(ana, ana.describe().Seq, seq+1)
	expect(ana, len(ana.all("diff?from="+before, nil).Changes), len(ops))
}

func TestBadWritesChangeNothing(t *testing.T) {
	r := newRig(t)
	ana, bo := r.newUser("ana"), r.newUser("bo")
	thinned := ana.edit("mkdir old")
	base := ana.edit("create a 1")
	r.thin(ana)
	hisBlob := bo.publish("his", []byte("secret"))
	hisNode := decode[api.Found](bo.get("lookup?path=his")).Node
	packs := len(r.packs())

	fine := parseEdits("create new text")
	ana.writeOn("", "", fine...).refused(api.CodeInvalid, "needs base")
	ana.writeOn("head", "", fine...).refused(api.CodeInvalid, "cannot be head")
	ana.writeOn(bo.version(), "", fine...).refused(api.CodeNotFound, "no version")
	ana.writeOn(thinned, "", fine...).refused(api.CodeResyncRequired, "no longer kept")
	ana.writeOn(base, "").refused(api.CodeInvalid, "at least one")
	ana.writeOn(base, strings.Repeat("k", api.MaxKeyBytes+1), fine...).refused(api.CodeInvalid, api.HeaderIdempotencyKey)
	ana.writeOn(base, "", slices.Repeat(fine, api.MaxCommitOps+1)...).refused(api.CodeTooLarge, "1000")
	large := api.Edit{Kind: api.EditCreate, Path: "large", Content: make([]byte, api.MaxInlineBytes+1)}
	ana.writeOn(base, "", large).refused(api.CodeTooLarge, "post the file to blobs")
	ana.writeOn(base, "", slices.Repeat([]api.Edit{large}, 7)...).refused(api.CodeTooLarge, "body")
	for op, saying := range map[string]string{
		`{"op": "mkdir", "path": "../up"}`:                                              "another folder",
		`{"op": "move", "path": "a", "to": "/b"}`:                                       "either end",
		`{"op": "mkdir", "path": "a\\b"}`:                                               "Windows",
		`{"op": "mkdir", "path": ".craft-cloud"}`:                                       "reserved",
		`{"op": "rename", "path": "a"}`:                                                 "not create",
		`{"op": "delete", "path": ""}`:                                                  "either path or node",
		`{"op": "move", "path": "a"}`:                                                   "needs to",
		`{"op": "delete", "path": "a", "to": "b"}`:                                      "takes no to",
		`{"op": "create", "path": "b"}`:                                                 "either blob or content",
		`{"op": "mkdir", "path": "b", "content": ""}`:                                   "takes no blob",
		`{"op": "create", "path": "b", "content": "plain text"}`:                        "base64",
		`{"op": "create", "path": "b", "content": "", "mtime": "9999-01-01T00:00:00Z"}`: "years",
		`{"op": "mkdir", "node": "` + hisNode.String() + `"}`:                           "takes no node",
	} {
		body := fmt.Sprintf(`{"base": %q, "ops": [{"op": "create", "path": "new", "content": "AA=="}, %s]}`, base, op)
		if refusal := ana.send("POST", "ops", []byte(body)).refused(api.CodeInvalid, saying); !strings.HasPrefix(refusal.Message, "ops[1]") {
			t.Errorf("%s does not name the operation", refusal.Message)
		}
	}
	ana.writeOn(base, "", api.Edit{Kind: api.EditCreate, Path: "b", Blob: hisBlob}).refused(api.CodeConflict, "missing_manifest")
	for _, node := range []core.NodeID{hisNode, ana.space.Root} {
		ana.writeOn(base, "", api.Edit{Kind: api.EditDelete, Node: node}).refused(api.CodeConflict, "no_node")
	}
	expect(ana, len(r.packs()), packs)
	must(t, r.meta.SetQuota(t.Context(), ana.space.ID, 2))
	ana.writeOn(base, "", fine...).refused(api.CodeQuotaExceeded, "quota")
	expect(ana, ana.version(), base)
}

// TestIdempotentWrites retries from two servers at once, with other commits and thinning in between.
func TestIdempotentWrites(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 11))
		r := newRig(t)
		ana := r.newUser("ana")
		servers := []*client{ana, ana.via(r.start(r.meta, server.Options{}))}
		type sent struct {
			base  string
			edits []api.Edit
			first api.Written
		}
		var writes []sent
		for range 25 {
			i, seq := random.IntN(len(writes)+1), ana.describe().Seq
			if i == len(writes) {
				writes = append(writes, sent{base: ana.version(), edits: parseEdits(fmt.Sprint("mkdir d", i), fmt.Sprintf("create d%d/f %d", i, i))})
				seq++
			}
			w, key := &writes[i], fmt.Sprint("key", i)
			answers := make([]answer, 1+random.IntN(4))
			var tries sync.WaitGroup
			for j := range answers {
				tries.Go(func() { answers[j] = servers[j%2].writeOn(w.base, key, w.edits...) })
			}
			tries.Wait()
			for _, a := range answers {
				got := decode[api.Written](a)
				if w.first.Version == "" {
					w.first = got
				}
				if !reflect.DeepEqual(got, w.first) {
					t.Fatalf("seed %d: got %+v, and at first %+v", seed, got, w.first)
				}
			}
			ana.writeOn(w.base, key, w.edits[0]).refused(api.CodeConflict, "another request")
			expect(ana, ana.describe().Seq, seq)
			if random.IntN(3) == 0 {
				ana.edit(fmt.Sprint("mkdir d", i), fmt.Sprint("delete d", i))
				r.thin(ana)
			}
		}
		other := decode[api.Written](r.signIn("ana").writeOn(ana.version(), "key0", parseEdits("mkdir other")...))
		expect(ana, ana.version(), string(other.Version))
	}
}

func TestARetryThatOvertakesItsFirstTry(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	base, edits := ana.version(), parseEdits("create a 1")
	twin := ana.via(r.start(r.meta.MetaStore, server.Options{}))
	var retry string
	r.meta.beforeApply = func() error {
		retry = twin.writeOn(base, "k", edits...).Body.String()
		return nil
	}
	expect(ana, ana.writeOn(base, "k", edits...).is(http.StatusOK).Body.String(), retry)
}

func TestAKeyLastsADayAndOnlyIfItsWriteDid(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig, ana *client) {
		base := ana.version()
		r.meta.beforeApply = func() error { return core.ErrUnavailable }
		ana.writeOn(base, "k", parseEdits("mkdir lost")...).refused(api.CodeUnavailable, "")
		r.meta.beforeApply = nil
		first := ana.writeOn(base, "k", parseEdits("mkdir é")...).is(http.StatusOK).Body.String()

		time.Sleep(api.KeyLife - time.Second)
		respelt := ana.request("POST", "ops", strings.NewReader(`{ "ops": [{"path": "e\u0301", "op": "mkdir"}], "base": "`+base+`" }`))
		respelt.Header.Set(api.HeaderIdempotencyKey, "k")
		expect(ana, ana.serve(respelt).Body.String(), first)
		time.Sleep(time.Second)
		ana.writeOn(base, "k", parseEdits("mkdir later")...).is(http.StatusOK)
		expect(ana, ana.paths("versions/head/tree?"), "later é")
	})
}
