package server_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

func TestEscapesNeverChangeAName(t *testing.T) {
	ana := newRig(t).newUser("ana")
	mkdir := func(escaped string) answer {
		return ana.send(http.MethodPost, "commit", fmt.Appendf(nil,
			`{"ops": [{"op": "mkdir", "node": "%s", "to": {"parent": "%s", "name": "%s"}}]}`,
			core.NewID[core.NodeID](), ana.space.Root, escaped))
	}
	for _, escaped := range []string{`caf\udce9`, `\uD83D`, `\ude00\ud83d`, `\ud83d\u0041`, `\ud83d\ude00\ude00`} {
		mkdir(escaped).refused(api.CodeInvalid, "half of a surrogate pair")
	}
	mkdir(`\\udce9`).refused(api.CodeInvalid, "which Windows forbids")

	mkdir(`\uD83D\ude00 caf\u00e9 \ud55c`).is(http.StatusOK)
	if nodes := decode[api.Page](ana.get("tree")).Nodes; len(nodes) != 1 || nodes[0].Name != "😀 café 한" {
		t.Errorf("the tree holds %+v", nodes)
	}
}

func TestMisspeltIDsAreNotAnEmptyList(t *testing.T) {
	ana := newRig(t).newUser("ana")
	for _, route := range []string{"chunks/missing", "chunks/download", "manifests/download"} {
		ana.send(http.MethodPost, route, []byte(`{"id": []}`)).refused(api.CodeInvalid, "needs the field ids")
		ana.send(http.MethodPost, route, []byte(`{"ids": []}`)).is(http.StatusOK)
		ana.send(http.MethodPost, route, []byte(`{"ids": null}`)).is(http.StatusOK)
	}
}
