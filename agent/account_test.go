package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

func TestAnAccountOfTheFirstFormatTakesAndDropsSpaces(t *testing.T) {
	h, art := Home(t.TempDir()), filepath.Join(t.TempDir(), "art")
	released := `{
  "format": 1,
  "server": "https://nas.local:8420",
  "user": "ana",
  "device": "laptop",
  "folder": ` + strconv.Quote(art) + `,
  "device_id": "00000000-0000-7000-8000-000000000003",
  "token": "secret",
  "space": "00000000-0000-7000-8000-000000000001",
  "root": "00000000-0000-7000-8000-000000000002"
}
`
	if err := os.WriteFile(h.path(accountFile), []byte(released), 0o600); err != nil {
		t.Fatal(err)
	}
	own, err := h.space("")
	if err != nil || own.Space != (Space{"me", art}) || own.path(stateFile) != h.path(stateFile) {
		t.Fatalf("the released account syncs %+v, %v", own, err)
	}
	studio := space{Space{"studio", art + "2"}, core.NewID[core.SpaceID](), core.NewID[core.NodeID](), h}
	for i, step := range []struct {
		change func(*account, space)
		space  space
		want   []space
	}{
		{(*account).put, studio, []space{own, studio}},
		{(*account).drop, own, []space{studio}},
		{(*account).drop, studio, nil},
		{(*account).put, own, []space{own}},
	} {
		a, _ := h.account()
		step.change(&a, step.space)
		if err := a.save(); err != nil {
			t.Fatal(err)
		}
		if a, err = h.account(); err != nil || a.Format != spacesFormat || !slices.Equal(a.spaces(), step.want) {
			t.Fatalf("step %d: format %d with %+v, %v", i, a.Format, a.spaces(), err)
		}
	}
}
