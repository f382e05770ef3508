package memfs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

var modes = map[string]memfs.Options{
	"plain":          {},
	"folding case":   {FoldCase: true},
	"reusing IDs":    {ReuseIDs: true},
	"coarse times":   {Granularity: 2 * time.Second},
	"blocking":       {BlockInUse: true},
	"hiding writers": {HideWriters: true},
	"like exFAT":     {FoldCase: true, NoExchange: true, Lacks: core.LacksExec | core.LacksLastingID},
	"all at once":    {FoldCase: true, ReuseIDs: true, Granularity: time.Millisecond, BlockInUse: true},
}

func TestContracts(t *testing.T) {
	for name, opts := range modes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fstest.Fs(t, func(*testing.T) (core.Fs, fstest.User) {
				disk := memfs.New(opts)
				return disk, newUser(disk)
			})
			fstest.Watcher(t, func(*testing.T) (func() (core.Watcher, error), fstest.User) {
				disk := memfs.New(opts)
				return func() (core.Watcher, error) { return disk.Watch(), nil }, newUser(disk)
			})
		})
	}
}

// user fits memfs.User to the suites.
type user struct {
	memfs.User
	disk *memfs.Fs
	rng  *rand.Rand
}

func newUser(disk *memfs.Fs) user { return user{disk.User(), disk, seeded(0)} }

func (user) HardLink(_, _ core.Path) error { return errors.ErrUnsupported }
func (user) MakePipe(core.Path) error      { return errors.ErrUnsupported }

func (u user) Mount(path core.Path, capacity int64) error {
	volume := u.disk.NewVolume()
	volume.SetCapacity(capacity)
	return u.User.Mount(path, volume)
}

func (u user) CutPower() error {
	u.disk.Crash(u.rng)
	return nil
}

func TestIDsAreReusedOnlyIfAskedAndOnceClosed(t *testing.T) {
	for _, reuse := range []bool{false, true} {
		disk := memfs.New(memfs.Options{ReuseIDs: reuse})
		held, err := disk.OpenDraft("first")
		check(t, err)
		first := stat(t, disk, "first").ID
		check(t, disk.Remove("first"), disk.Mkdir("while open"), held.Close(), disk.Mkdir("after"))
		if stat(t, disk, "while open").ID == first || (stat(t, disk, "after").ID == first) != reuse {
			t.Errorf("with ReuseIDs %v, ID %d was followed by %+v", reuse, first, disk.Snapshot())
		}
	}
}

func TestOnlyCoarseTimesHideAWrite(t *testing.T) {
	for _, step := range []time.Duration{0, 2 * time.Second} {
		disk := memfs.New(memfs.Options{Granularity: step, Now: func() time.Time { return time.Unix(101, 0) }})
		check(t, disk.User().WriteFile("file", []byte("one")))
		before := stat(t, disk, "file")
		check(t, disk.User().WriteFile("file", []byte("two")))
		if after := stat(t, disk, "file"); (after == before) != (step > 0) || disk.Traits().TrustedTimes != (step == 0) {
			t.Errorf("in steps of %v, %+v became %+v", step, before, after)
		}
	}
}

func TestOpenFileBlocksAsOnWindows(t *testing.T) {
	disk := memfs.New(memfs.Options{BlockInUse: true})
	writer, err := disk.User().OpenWriter("dir/held")
	check(t, err, disk.User().WriteFile("other", nil))
	wantAll(t, core.ErrInUse,
		disk.Rename("dir/held", "free"), disk.Rename("dir", "free"), disk.Exchange("other", "dir/held"),
		disk.Remove("dir/held"), disk.User().Rename("other", "dir/held"), disk.User().RemoveAll("dir"))
	check(t, writer.Close(), disk.User().RemoveAll("dir"))
}

func TestFullDiskChangesNothing(t *testing.T) {
	disk := memfs.New(memfs.Options{})
	disk.SetCapacity(4)
	user := disk.User()
	check(t, user.WriteFile("a", []byte("123")))
	wantAll(t, core.ErrNoSpace, user.WriteFile("a", []byte("12345")), user.WriteFile("b", []byte("12")))
	wantTree(t, disk, "a=123")
	disk.SetCapacity(0)
	check(t, user.WriteFile("a", []byte("1")))
}

func TestUsersRenameReplacesOnlyItsLike(t *testing.T) {
	disk := memfs.New(memfs.Options{})
	user := disk.User()
	check(t, user.WriteFile("dir/x", []byte("x")), user.WriteFile("file", nil), user.MkdirAll("empty"), user.Symlink("dir", "link"))
	wantAll(t, core.ErrNotDir, user.Rename("dir", "file"))
	wantAll(t, core.ErrNotFile, user.Rename("file", "empty"))
	wantAll(t, core.ErrNotEmpty, user.Rename("empty", "dir"))
	check(t, user.Rename("dir", "empty"), user.Rename("link", "file"))
	wantTree(t, disk, "empty=", "empty/x=x", "file=dir")
}

func TestVolumeKeepsItsFilesWhileUnmounted(t *testing.T) {
	disk := memfs.New(memfs.Options{})
	user, drive := disk.User(), disk.NewVolume()
	check(t, user.MkdirAll("a"), user.MkdirAll("b"), user.Mount("a", drive), user.WriteFile("a/file", []byte("kept")))
	wantAll(t, core.ErrInUse, user.Mount("b", drive))
	wantAll(t, fs.ErrInvalid, user.Unmount("b"), user.Mount("", disk.NewVolume()))
	check(t, user.Unmount("a"))
	disk.Crash(seeded(0))
	check(t, user.Mount("b", drive))
	wantTree(t, disk, "a=", "b=", "b/file=kept")
}

func TestOnHintIsCalledAtOnceAndMayUseTheFs(t *testing.T) {
	var disk *memfs.Fs
	var got []string
	disk = memfs.New(memfs.Options{OnHint: func(hint core.Hint) {
		_, err := disk.Stat(hint.Path)
		got = append(got, fmt.Sprintf("%s %d %v", hint.Path, hint.Kind, err == nil))
	}})
	check(t, disk.Mkdir("a"), disk.Rename("a", "b"))
	if want := []string{"a 1 true", "a 0 false", "b 1 true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkLanding(b *testing.B) {
	disk := memfs.New(memfs.Options{Now: func() time.Time { return time.Unix(1, 0) }, OnHint: func(core.Hint) {}})
	content := make([]byte, 100)
	for i := range 100 {
		check(b, disk.User().WriteFile(core.Path(fmt.Sprint("a/b/", i)), content))
	}
	b.ReportAllocs()
	for b.Loop() {
		draft, err := disk.OpenDraft("draft")
		check(b, err)
		_, err = draft.WriteAt(content, 0)
		check(b, err, draft.Close(), disk.SetAttributes("draft", 0o644, 1), disk.Exchange("draft", "a/b/50"),
			disk.Remove("draft"), disk.Flush([]core.Path{"a/b/50", ""}))
	}
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func stat(t *testing.T, disk *memfs.Fs, path core.Path) core.Stat {
	t.Helper()
	stat, err := disk.Stat(path)
	check(t, err)
	return stat
}

// tree lists every entry as path=content.
func tree(disk *memfs.Fs) (entries []string) {
	for _, item := range disk.Snapshot() {
		entries = append(entries, string(item.Path)+"="+item.Content)
	}
	return entries
}

func wantTree(t *testing.T, disk *memfs.Fs, want ...string) {
	t.Helper()
	if got := tree(disk); !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func wantAll(t *testing.T, want error, errs ...error) {
	t.Helper()
	for i, err := range errs {
		if !errors.Is(err, want) {
			t.Errorf("call %d: got %v, want %v", i+1, err, want)
		}
	}
}

func check(t testing.TB, errs ...error) {
	if err := errors.Join(errs...); err != nil {
		t.Helper()
		t.Fatal(err)
	}
}
