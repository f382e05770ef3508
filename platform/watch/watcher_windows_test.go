package watch

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
	"unicode/utf16"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
)

const lostFolders = "Wine loses track of folders that move"

var (
	onWindows = fstest.Excuses{
		"writes, attributes and removals are changes":  "Chmod changes no mode here",
		"a folder is watched once it becomes readable": "Chmod cannot take access away",
	}
	underWine = fstest.Excuses{
		"a new folder is watched all the way down":           lostFolders,
		"a moved folder reports under its new name":          lostFolders,
		"a folder moved into a new one is still watched":     lostFolders,
		"every folder is watched after any burst of changes": lostFolders,
		"a folder made again is watched again":               "Wine starts to watch a new folder a moment late",
		"a path may be of any length":                        "Wine stops at Linux's 4,096 bytes",
	}
)

func TestContract(t *testing.T) {
	fstest.Watcher(t, func(t *testing.T) (func() (core.Watcher, error), fstest.User) {
		if onWindows.Skip(t); fstest.UnderWine() {
			underWine.Skip(t)
		}
		root := t.TempDir()
		return func() (core.Watcher, error) { return New(root) }, fstest.OnDisk(t, root)
	})
}

func TestEachKindOfChangeIsTold(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("written", nil, 0o666), os.WriteFile("removed", nil, 0o666), os.WriteFile("old", nil, 0o666))
	w := start(t, ".")
	check(t, os.WriteFile("written", []byte("more"), 0o666), os.Remove("removed"), os.Rename("old", "new"), os.Mkdir("made", 0o777))
	awaited := map[core.Hint]bool{
		{Path: "written"}: true, {Path: "removed"}: true, {Path: "old"}: true,
		{Path: "new", Kind: core.HintAppeared}: true, {Path: "made", Kind: core.HintAppeared}: true,
	}
	for len(awaited) > 0 {
		select {
		case hint := <-w.Hints():
			delete(awaited, hint)
		case <-time.After(patience):
			t.Fatalf("no hints came for %v: %v", awaited, w.Err())
		}
	}
}

func TestRootMustBeAFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("file", nil, 0o666))
	for root, want := range map[string]error{"missing": fs.ErrNotExist, "file": core.ErrNotDir} {
		if _, err := New(root); !errors.Is(err, want) {
			t.Errorf("New(%q) = %v, want %v", root, err, want)
		}
	}
}

func TestRootGoingAwayStopsTheWatcher(t *testing.T) {
	root := filepath.Join(t.TempDir(), "root")
	check(t, os.Mkdir(root, 0o777))
	w := start(t, root)
	check(t, os.Rename(root, root+" moved"), os.Mkdir(root, 0o777))
	for more := true; more; {
		select {
		case _, more = <-w.Hints():
		case <-time.After(patience):
			t.Fatal("it goes on")
		}
	}
	if !errors.Is(w.Err(), errRootGone) {
		t.Errorf("it stopped with %v", w.Err())
	}
}

// fakeDisk has the folder "dir", and these long names for short ones.
type fakeDisk map[core.Path]string

func (fakeDisk) isDir(path core.Path) bool { return path == "dir" }

func (d fakeDisk) longName(path core.Path) (string, bool) { return d[path], d[path] != "" }

func event(action uint32, name string, last bool) []byte {
	wide := utf16.Encode([]rune(name))
	header := []uint32{uint32(12 + 2*len(wide) + len(wide)%2*2), action, uint32(2 * len(wide))}
	data := make([]byte, header[0])
	if last {
		header[0] = 0
	}
	_, _ = binary.Encode(data, binary.LittleEndian, header)
	_, _ = binary.Encode(data[12:], binary.LittleEndian, wide)
	return data
}

func TestEventsBecomeHints(t *testing.T) {
	disk := fakeDisk{"MYWORK~1": "My work", "My work/POSTER~2.PSD": "poster final.psd", "CRAFT-~1": ".craft-cloud", "a~1.jpg": "a~1.jpg"}
	var events []byte
	var want []core.Hint
	for _, c := range []struct {
		action uint32
		name   string
		want   []core.Hint
	}{
		{windows.FILE_ACTION_ADDED, `dir\絵 🎨`, []core.Hint{{Path: "dir/絵 🎨", Kind: core.HintAppeared}}},
		{windows.FILE_ACTION_MODIFIED, `dir`, nil},
		{windows.FILE_ACTION_MODIFIED, `dir\a:Zone.Identifier`, []core.Hint{{Path: "dir/a"}}},
		{windows.FILE_ACTION_RENAMED_OLD_NAME, `old`, []core.Hint{{Path: "old"}}},
		{windows.FILE_ACTION_RENAMED_NEW_NAME, `dir`, []core.Hint{{Path: "dir", Kind: core.HintAppeared}}},
		{windows.FILE_ACTION_MODIFIED, `MYWORK~1\POSTER~2.PSD`, []core.Hint{{Path: "My work/poster final.psd"}}},
		{windows.FILE_ACTION_REMOVED, `MYWORK~1\GONE~1.PSD`, []core.Hint{{Path: "My work", Kind: core.HintLost}}},
		{windows.FILE_ACTION_MODIFIED, `a~1.jpg`, []core.Hint{{Path: "a~1.jpg"}}},
		{windows.FILE_ACTION_REMOVED, `~$doc.doc`, []core.Hint{{Path: "~$doc.doc"}}},
		{windows.FILE_ACTION_ADDED, `dir\.Craft-Cloud\tmp\draft`, nil},
		{windows.FILE_ACTION_ADDED, `CRAFT-~1\lock`, nil},
	} {
		if got := decode(event(c.action, c.name, true), disk); !slices.Equal(got, c.want) {
			t.Errorf("action %d on %s gave %v, want %v", c.action, c.name, got, c.want)
		}
		events, want = append(events, event(c.action, c.name, false)...), append(want, c.want...)
	}
	events, want = append(events, event(windows.FILE_ACTION_REMOVED, "last", true)...), append(want, core.Hint{Path: "last"})
	if got := decode(events, disk); !slices.Equal(got, want) {
		t.Errorf("together they gave %v, want %v", got, want)
	}
	for size := range len(events) {
		if got := decode(events[:size], disk); !slices.Equal(got, []core.Hint{everythingLost}) {
			t.Fatalf("the first %d bytes gave %v", size, got)
		}
	}
}

func TestAShortNameIsLookedUp(t *testing.T) {
	root := diskFolder(t.TempDir())
	check(t, os.Mkdir(root.full("a long name"), 0o777))
	var buffer [windows.MAX_PATH]uint16
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(root.full("a long name")), &buffer[0], windows.MAX_PATH)
	check(t, err)
	if name, found := root.longName(core.Path(filepath.Base(windows.UTF16ToString(buffer[:])))); name != "a long name" || !found {
		t.Errorf("got %q, %t", name, found)
	}
	if name, found := root.longName("GONE~1"); found {
		t.Errorf("found %q", name)
	}
}

const patience = 30 * time.Second

func start(t *testing.T, root string) *Watcher {
	w, err := New(root)
	check(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}
