package server_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

func TestInfoNeedsNoToken(t *testing.T) {
	stranger := newRig(t).stranger()
	for _, route := range []string{"/api/info", "/api/v1/info"} {
		info := decode[api.Info](stranger.get(route))
		if info.Product != api.Product || info.MaxProtocol != api.Protocol || info.Chunkers[0] != "fastcdc-v1" || info.Limits.ChunkBytes != 4<<20 {
			t.Errorf("%s: %+v", route, info)
		}
		stranger.send("HEAD", route, nil).is(http.StatusOK)
	}
}

func TestUnknownRoutesAndMethods(t *testing.T) {
	ana := newRig(t).newUser("ana")
	for _, route := range []string{"/", "/api/v2/info", "nothing", "chunks/", "spaces/me/devices", "versions/head/files", "spaces/me/versions/head/files"} {
		ana.get(route).refused(api.CodeNotFound, "no route")
	}
	ana.get("spaces/bo/tree").refused(api.CodeNotFound, `no space named "bo"`)
	wrong := ana.send("DELETE", "chunks/ab", nil).is(http.StatusMethodNotAllowed)
	if wrong.Header().Get("Allow") != "GET, PUT" || !strings.Contains(wrong.Body.String(), `"error":"invalid"`) {
		t.Errorf("got %v %s", wrong.Header(), wrong.Body)
	}
}

func TestEveryRouteChecksTheKnownCommit(t *testing.T) {
	r := newRig(t)
	ana, bo := r.newUser("ana"), r.newUser("bo")
	old := decode[core.Position](ana.commit(ana.mkdir("a")))
	head := decode[core.Position](ana.commit(ana.mkdir("b")))
	others := decode[core.Position](bo.commit(bo.mkdir("a")))
	for _, guarded := range r.guardedRoutes() {
		if guarded.Pattern == "/api/v1/spaces" {
			continue // It is no one space's.
		}
		method, route := guarded.Method, anyWildcard.ReplaceAllString(strings.Replace(guarded.Pattern, "{space}", "me", 1), "ab")
		for _, known := range []core.CommitID{old.Commit, head.Commit} {
			ana.header.Set(api.HeaderKnownCommit, known.String())
			if a := ana.send(method, route, nil); a.Code > http.StatusNotFound || a.Header().Get(api.HeaderEpoch) != head.Epoch.String() {
				t.Errorf("%s %s: %d %v", method, route, a.Code, a.Header())
			}
		}
		ana.header.Set(api.HeaderKnownCommit, others.Commit.String())
		if !ana.send(method, route, nil).refused(api.CodeResyncRequired, "restored").Diverged {
			t.Errorf("%s %s did not say that it diverged", method, route)
		}
		ana.header.Set(api.HeaderKnownCommit, "7")
		ana.send(method, route, nil).refused(api.CodeInvalid, api.HeaderKnownCommit)
	}
}

var anyWildcard = regexp.MustCompile(`\{.*?\}`)

func TestBadJSON(t *testing.T) {
	ana := newRig(t).newUser("ana")
	for _, route := range []string{"auth/login", "commit", "rewind", "checkpoints", "nodes/ab/restore", "chunks/missing", "chunks/download", "manifests/download"} {
		for body, saying := range map[string]string{
			"":                 "unexpected end",
			"{":                "unexpected end",
			"{} {}":            "after top-level value",
			"[]":               "it cannot be a JSON array",
			"{\"x\":\"\xe9\"}": "not UTF-8",
		} {
			ana.send("POST", route, []byte(body)).refused(api.CodeInvalid, saying)
		}
		huge := strings.Repeat(" ", api.MaxJSONBytes+1)
		ana.send("POST", route, []byte(huge)).refused(api.CodeTooLarge, "limit")
		unannounced := ana.request("POST", route, strings.NewReader(huge))
		unannounced.ContentLength = -1
		ana.serve(unannounced).refused(api.CodeTooLarge, "limit")
	}
	for _, route := range []string{"chunks/missing", "chunks/download", "manifests/download"} {
		ana.send("POST", route, []byte(`{"ids": ["abc"]}`)).refused(api.CodeInvalid, "ids[0]: a blob ID is 64 hex digits")
		ana.send("POST", route, []byte(`{"ids": {}}`)).refused(api.CodeInvalid, "ids must be a list")
		ana.post(route, api.IDList{IDs: make([]core.BlobID, api.MaxIDs+1)}).refused(api.CodeTooLarge, "10000")
		ana.send("POST", route, []byte("\ufeff"+`{"ids": null, "added_later": 1}`+"\r\n")).is(http.StatusOK)
	}
}

func TestAccountsAreApart(t *testing.T) {
	r := newRig(t)
	ana, bo := r.newUser("ana"), r.newUser("bo")
	secret := chunk("secret")
	content := manifestOf(secret)
	ana.upload(secret, content).is(http.StatusNoContent)
	folder := ana.mkdir("folder")
	ana.commit(folder, ana.create("file", content)).is(http.StatusOK)

	if missing := decode[api.Missing](bo.post("chunks/missing", idsOf(secret))).Missing; len(missing) != 1 {
		t.Error("one account learnt that another has a chunk")
	}
	bo.get("chunks/"+secret.ID.String()).refused(api.CodeNotFound, "")
	bo.post("manifests/download", idsOf(content)).refused(api.CodeNotFound, "")
	bo.upload(content).refused(api.CodeMissingChunks, "")
	bo.send("DELETE", "devices/"+ana.device.String(), nil).refused(api.CodeNotFound, "no device")
	if nodes := decode[api.Page](bo.get("changes")).Nodes; len(nodes) != 0 {
		t.Errorf("one account sees another's %+v", nodes)
	}
	refusal := bo.commit(bo.create("file", content), ana.mkdir("in her root"), api.Op{Kind: api.OpDelete, Node: folder.Node}).refused(api.CodeConflict, "3 of 3")
	for i, want := range []api.ConflictReason{api.ConflictMissingManifest, api.ConflictNoParent, api.ConflictNoNode} {
		if got := refusal.Conflicts[i].Reason; got != want {
			t.Errorf("operation %d: got %s, want %s", i, got, want)
		}
	}

	// The same bytes and IDs are free for another account to use.
	bo.upload(secret).is(http.StatusNoContent)
	folder.To.Parent = bo.space.Root
	bo.commit(folder).is(http.StatusOK)
	if packs := r.packs(); len(packs) != 2 {
		t.Errorf("%d packs, want one for each account", len(packs))
	}
}
