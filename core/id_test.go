package core_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

func TestNewIDsAreDistinctAndRise(t *testing.T) {
	var last core.NodeID
	if !last.IsZero() {
		t.Error("the zero ID is not zero")
	}
	for range 1000 {
		next := core.NewID[core.NodeID]()
		if next.IsZero() || last.Compare(next) >= 0 || next.Compare(last) <= 0 {
			t.Fatalf("%s follows %s", next, last)
		}
		last = next
	}
}

func TestIDsTravelAsUUIDs(t *testing.T) {
	const text = "01000000-0000-0000-0000-0000000000ff"
	id := core.NodeID{0: 1, 15: 0xff}
	data, err := json.Marshal(id)
	if err != nil || string(data) != `"`+text+`"` || id.String() != text {
		t.Errorf("%s is written as %s, %v", id, data, err)
	}
	var back core.NodeID
	if err := json.Unmarshal(data, &back); err != nil || back != id {
		t.Errorf("it comes back as %s, %v", back, err)
	}
	for _, bad := range []string{"", "7", text[1:], text + "0", "g" + text[1:]} {
		if back.UnmarshalText([]byte(bad)) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

// emptyHash is BLAKE3's published hash of no bytes.
const emptyHash = "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"

func TestBlobIDsAreBLAKE3InHex(t *testing.T) {
	id := core.HashBlob(nil)
	if id.IsZero() || !(core.BlobID{}).IsZero() {
		t.Error("IsZero does not tell a hash from no ID")
	}
	data, err := json.Marshal(id)
	if err != nil || string(data) != `"`+emptyHash+`"` || id.String() != emptyHash {
		t.Errorf("%s is written as %s, %v", id, data, err)
	}
	var back core.BlobID
	if err := json.Unmarshal(data, &back); err != nil || back != id {
		t.Errorf("it comes back as %s, %v", back, err)
	}
	for _, bad := range []string{"", emptyHash[2:], emptyHash + "00", "g" + emptyHash[1:]} {
		if err := back.UnmarshalText([]byte(bad)); err == nil || !strings.Contains(err.Error(), "64 hex digits") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}
