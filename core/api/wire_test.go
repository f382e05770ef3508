package api_test

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// expand spells out the IDs that the JSON below shortens, and drops its layout.
var expand = strings.NewReplacer(
	"#1", "01000000-0000-0000-0000-000000000000",
	"#2", "02000000-0000-0000-0000-000000000000",
	"#3", "03000000-0000-0000-0000-000000000000",
	"#blob", "0b"+strings.Repeat("00", 31),
	"\n", "", "\t", "",
)

// checkJSON pins a body's form, which other releases depend on, in both directions.
func checkJSON[T any](t *testing.T, body T, want string) {
	t.Helper()
	want = expand.Replace(want)
	if got, err := json.Marshal(body); err != nil || string(got) != want {
		t.Errorf("%T is written as\n%s, %v; want\n%s", body, got, err, want)
	}
	var back T
	if err := json.Unmarshal([]byte(want), &back); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(body, back); diff != "" {
		t.Errorf("%T comes back changed:\n%s", body, diff)
	}
}

func TestCommitJSON(t *testing.T) {
	checkJSON(t, api.Commit{ID: core.CommitID{1}, Ops: []api.Op{
		{
			Kind: api.OpCreate, Node: core.NodeID{2}, To: core.Place{Parent: core.NodeID{1}, Name: "a"},
			Version: api.NewVersion{ID: core.VersionID{3}, Manifest: core.BlobID{0xb}, ModTime: 1791727380123456789, Exec: true},
		},
		{Kind: api.OpDelete, Node: core.NodeID{2}, Base: core.VersionID{3}},
	}}, `{"id":"#1","ops":[
		{"op":"create","node":"#2","to":{"parent":"#1","name":"a"},
			"version":{"id":"#3","manifest":"#blob","mtime_ns":1791727380123456789,"exec":true}},
		{"op":"delete","node":"#2","base":"#3"}]}`)
}

func TestPageJSON(t *testing.T) {
	at := time.Date(2026, 10, 11, 14, 3, 0, 0, time.UTC)
	checkJSON(t, api.Page{Position: core.Position{Epoch: core.Epoch{1}}, Nodes: []core.Node{}},
		`{"epoch":"#1","seq":0,"nodes":[]}`)
	checkJSON(t, api.Page{
		Position: core.Position{Epoch: core.Epoch{1}, Seq: 7, Commit: core.CommitID{2}, Time: at},
		Nodes: []core.Node{{
			ID: core.NodeID{3}, Place: core.Place{Parent: core.NodeID{1}, Name: "a"},
			Kind: core.KindFile, Deleted: true, Seq: 7, Changed: at,
			Version: core.Version{ID: core.VersionID{2}, Manifest: core.BlobID{0xb}, Size: 5, Device: core.DeviceID{3}, Epoch: core.Epoch{1}},
		}},
		Next: &core.Cursor{Seq: 7, Node: core.NodeID{3}},
	}, `{"epoch":"#1","seq":7,"commit":"#2","time":"2026-10-11T14:03:00Z","nodes":[
		{"id":"#3","parent":"#1","name":"a","kind":"file",
			"version":{"id":"#2","manifest":"#blob","size":5,"mtime_ns":0,"device":"#3","epoch":"#1"},
			"deleted":true,"seq":7,"changed":"2026-10-11T14:03:00Z"}],
		"next":{"after_seq":7,"after_node":"#3"}}`)
}

func TestErrorJSON(t *testing.T) {
	checkJSON(t, api.Error{Code: api.CodeInvalid, Message: "no"}, `{"error":"invalid","message":"no"}`)
	checkJSON(t, api.Error{
		Code: api.CodeConflict, Message: "no",
		Conflicts: []api.Conflict{{Op: 0, Node: core.NodeID{1}, Reason: api.ConflictNameTaken}},
	}, `{"error":"conflict","message":"no","conflicts":[{"op":0,"node":"#1","reason":"name_taken"}]}`)
}

func TestTheLongestIDListFitsInABody(t *testing.T) {
	data, err := json.Marshal(api.IDList{IDs: make([]core.BlobID, api.MaxIDs)})
	if err != nil || len(data) > api.MaxJSONBytes {
		t.Errorf("it takes %d bytes, %v", len(data), err)
	}
}

func TestFrameHeader(t *testing.T) {
	header := api.FrameHeader{Kind: core.BlobManifest, ID: core.BlobID{0: 0xaa, 31: 0xbb}, Length: 0x01020304}
	data := header.Append([]byte{0xee})
	if got, want := hex.EncodeToString(data), "ee"+"02"+"aa"+strings.Repeat("00", 30)+"bb"+"01020304"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	if back := api.ParseFrameHeader([api.FrameHeaderSize]byte(data[1:])); back != header {
		t.Errorf("it comes back as %v", back)
	}
}
