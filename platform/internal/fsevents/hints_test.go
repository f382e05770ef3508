package fsevents

import (
	"errors"
	"slices"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

const root = "/Users/ana/Caf\u00e9"

func TestEventsBecomeHints(t *testing.T) {
	const removed, modified, isFile, isDir Flags = 0x200, 0x1000, 0x10000, 0x20000
	changed := func(path core.Path) []core.Hint { return []core.Hint{{Path: path}} }
	lost := func(path core.Path) []core.Hint { return []core.Hint{{Path: path, Kind: core.HintLost}} }
	either := func(path core.Path) []core.Hint {
		return []core.Hint{{Path: path, Kind: core.HintAppeared}, {Path: path}}
	}
	for event, want := range map[Event][]core.Hint{
		{root + "/a/b", modified | isFile}:              changed("a/b"),
		{root + "/a", removed | isDir}:                  changed("a"),
		{root + "/a", created | removed | isFile}:       either("a"),
		{root + "/a", renamed | isDir}:                  either("a"),
		{root + "/a", cloned | isFile}:                  either("a"),
		{root, created | isDir}:                         changed(""),
		{root + "/e\u0301/e\u0301", modified}:           changed("\u00e9/\u00e9"),
		{"/users/ana/CAFE\u0301/A", modified}:           changed("A"),
		{dataVolume + root + "/a", modified}:            changed("a"),
		{root + "/a/", mustScanSubDirs}:                 lost("a"),
		{root + "/drive", mounted}:                      lost("drive"),
		{root + "/drive", unmounted}:                    lost("drive"),
		{root + "/a", mustScanSubDirs | userDropped}:    lost(""),
		{root + "/.craft-cloud", kernelDropped}:         lost(""),
		{"/Users", mustScanSubDirs}:                     lost(""),
		{root + " 2/a", modified}:                       lost(""),
		{root + "/.craft-cloud/tmp/draft", created}:     nil,
		{root + "/drive/.craft-cloud", created | isDir}: nil,
	} {
		if got, err := event.Hints(root); err != nil || !slices.Equal(got, want) {
			t.Errorf("%+q with %#x gave %v, %v, want %v", event.Path, event.Flags, got, err, want)
		}
	}
}

func TestLosingTheRootEndsTheStream(t *testing.T) {
	for _, flags := range []Flags{rootChanged, unmounted} {
		if _, err := (Event{root, flags}).Hints(root); !errors.Is(err, ErrRootGone) {
			t.Errorf("%#x gave %v", flags, err)
		}
	}
}
