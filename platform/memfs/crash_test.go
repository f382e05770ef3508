package memfs_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

func TestWhatACrashCanLeave(t *testing.T) {
	draft := func(disk *memfs.Fs, path core.Path, content string) {
		d, err := disk.OpenDraft(path)
		check(t, err)
		_, err = d.WriteAt([]byte(content), 0)
		check(t, err, d.Close())
	}
	for _, c := range []struct {
		name string
		act  func(*memfs.Fs) error
		want []string // every outcome, starting from a durable d/f that holds "old"
	}{
		{
			"a write in place is whole or undone",
			func(disk *memfs.Fs) error { return disk.User().WriteFile("d/f", []byte("new")) },
			[]string{"d/f=new", "d/f=old"},
		},
		{
			"a draft may be torn",
			func(disk *memfs.Fs) error { draft(disk, "d/f", "NE"); return nil },
			[]string{"d/f=NEd", "d/f=Nld", "d/f=oEd", "d/f=old"},
		},
		{
			"flushing a file does not save its name",
			func(disk *memfs.Fs) error { draft(disk, "g", "new"); return disk.Flush([]core.Path{"g"}) },
			[]string{"d/f=old", "d/f=old g=new"},
		},
		{
			"flushing a folder does not save its files",
			func(disk *memfs.Fs) error {
				check(t, disk.User().WriteFile("g", []byte("new")), disk.User().Rename("g", "d/f"))
				return disk.Flush([]core.Path{"d"})
			},
			[]string{"d/f=", "d/f=new"},
		},
		{
			"an exchange is whole or undone",
			func(disk *memfs.Fs) error {
				draft(disk, "g", "new")
				check(t, disk.Flush([]core.Path{"g", ""}))
				return disk.Exchange("g", "d/f")
			},
			[]string{"d/f=new g=old", "d/f=old g=new"},
		},
		{
			"flushing the folder that a file left saves the move, and nothing later",
			func(disk *memfs.Fs) error {
				check(t, disk.Rename("d/f", "g"), disk.Remove("g"))
				return disk.Flush([]core.Path{"d"})
			},
			[]string{"", "g=old"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			outcomes := map[string]bool{}
			for seed := range uint64(300) {
				disk := memfs.New(memfs.Options{})
				check(t, disk.User().WriteFile("d/f", []byte("old")))
				disk.Sync()
				check(t, c.act(disk))
				disk.Crash(seeded(seed))
				outcomes[strings.Join(tree(disk)[1:], " ")] = true
			}
			if got := slices.Sorted(maps.Keys(outcomes)); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestCrashClosesFilesAndStopsWatchers(t *testing.T) {
	disk := memfs.New(memfs.Options{BlockInUse: true})
	writer, err := disk.User().OpenWriter("file")
	check(t, err)
	disk.Sync()
	watcher := disk.Watch()
	disk.Crash(seeded(0))
	_, err = writer.Write([]byte("x"))
	wantAll(t, fs.ErrClosed, err, writer.Close())
	if _, more := <-watcher.Hints(); more {
		t.Error("the watcher goes on")
	}
	wantAll(t, memfs.ErrCrashed, watcher.Err())
	check(t, watcher.Close(), disk.Remove("file"))
}

func TestCrashLeavesATreeThatOnceExistedAndASeedReplays(t *testing.T) {
	for seed := range uint64(200) {
		if !slices.Equal(runWithCrashes(t, seed), runWithCrashes(t, seed)) {
			t.Fatalf("seed %d did not replay", seed)
		}
	}
}

func runWithCrashes(t *testing.T, seed uint64) []memfs.Item {
	rng, now := seeded(seed), time.Unix(0, 0)
	disk := memfs.New(memfs.Options{FoldCase: seed%2 == 0, ReuseIDs: true, Now: func() time.Time { return now }})
	for range 5 {
		existed := map[string]bool{shape(t, disk): true}
		for range 40 {
			now = now.Add(time.Second)
			changeAtRandom(disk, rng)
			existed[shape(t, disk)] = true
		}
		if disk.Crash(rng); !existed[shape(t, disk)] {
			t.Fatalf("seed %d left a tree that never was: %s", seed, shape(t, disk))
		}
		after := disk.Snapshot()
		if disk.Crash(rng); !slices.Equal(disk.Snapshot(), after) {
			t.Fatalf("seed %d: what survived one crash did not survive the next", seed)
		}
	}
	return disk.Snapshot()
}

// changeAtRandom tries one operation. Many are refused, which is part of the test.
func changeAtRandom(disk *memfs.Fs, rng *rand.Rand) {
	pick := func() (path core.Path) {
		for range 1 + rng.IntN(3) {
			path = path.Join(string("aAb"[rng.IntN(3)]))
		}
		return path
	}
	switch a, b := pick(), pick(); rng.IntN(9) {
	case 0, 1:
		_ = disk.Mkdir(a)
	case 2:
		if draft, err := disk.OpenDraft(a); err == nil {
			_, _ = draft.WriteAt([]byte(b), rng.Int64N(4))
			draft.Close()
		}
	case 3:
		_ = disk.Rename(a, b)
	case 4:
		_ = disk.User().Rename(a, b)
	case 5:
		_ = disk.Exchange(a, b)
	case 6:
		_ = disk.Remove(a)
	case 7:
		_ = disk.RemoveDir(a)
	case 8:
		if _, err := disk.Stat(a); err == nil {
			_ = disk.Flush([]core.Path{a})
		}
	}
}

// shape says which entry is where, and checks that no two share an ID.
func shape(t *testing.T, disk *memfs.Fs) string {
	var text strings.Builder
	seen := map[core.FileID]bool{}
	for _, item := range disk.Snapshot() {
		if seen[item.ID] {
			t.Fatalf("ID %d is used twice", item.ID)
		}
		seen[item.ID] = true
		fmt.Fprintf(&text, "%s#%d:%d ", item.Path, item.ID, item.Type)
	}
	return text.String()
}
