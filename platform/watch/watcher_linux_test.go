package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
)

func TestContract(t *testing.T) {
	fstest.Watcher(t, func(t *testing.T) (func() (core.Watcher, error), fstest.User) {
		root := t.TempDir()
		return func() (core.Watcher, error) { return New(root) }, fstest.OnDisk(t, root)
	})
}

func TestContractWithPermissionsAndVolumes(t *testing.T) {
	fstest.Sandboxed(t, func() { TestContract(t) })
}

func TestRootMayBeALinkButMustBeAFolder(t *testing.T) {
	makeFolders(t, "root")
	check(t, os.Symlink("root", "link"), os.WriteFile("file", nil, 0o666))
	for root, want := range map[string]error{"missing": fs.ErrNotExist, "file": unix.ENOTDIR} {
		if _, err := New(root); !errors.Is(err, want) {
			t.Errorf("New(%q) = %v, want %v", root, err, want)
		}
	}
	wantWatched(t, start(t, "link"), "")
}

func TestExchangedFoldersStayWatched(t *testing.T) {
	makeFolders(t, "root/a/in-a", "root/b/in-b")
	w := start(t, "root")
	check(t, unix.Renameat2(unix.AT_FDCWD, "root/a", unix.AT_FDCWD, "root/b", unix.RENAME_EXCHANGE))
	wantWatched(t, w, "", "a", "a/in-b", "b", "b/in-a")
}

func TestRootGoingAwayStopsTheWatcher(t *testing.T) {
	for name, goAway := range map[string]func() error{
		"deleted": func() error { return os.RemoveAll("above/root") },
		"moved":   func() error { return os.Rename("above/root", "elsewhere") },
		"replaced": func() error {
			return errors.Join(os.Rename("above/root", "elsewhere"), os.Mkdir("above/root", 0o777))
		},
		"moved with a folder above": func() error {
			return errors.Join(os.Rename("above", "elsewhere"), os.Mkdir("elsewhere/root/new", 0o777))
		},
	} {
		t.Run(name, func(t *testing.T) {
			makeFolders(t, "above/root/sub")
			held, err := os.Open("above/root") // as the agent does
			check(t, err)
			defer held.Close()
			w := start(t, "above/root")
			check(t, goAway())
			wantFailure(t, w, errRootGone.Error())
		})
	}
}

func TestUnmountedRootStopsTheWatcher(t *testing.T) {
	fstest.Sandboxed(t, func() {
		makeFolders(t, "root")
		check(t, unix.Mount("tmpfs", "root", "tmpfs", 0, ""))
		w := start(t, "root")
		check(t, unix.Unmount("root", unix.MNT_DETACH))
		wantFailure(t, w, errRootGone.Error())
	})
}

func TestLimitsNameTheirSysctl(t *testing.T) {
	fstest.Sandboxed(t, func() {
		wantRefusal := func(sysctl string) {
			if _, err := New("root"); err == nil || !strings.Contains(err.Error(), sysctl) {
				t.Errorf("New = %v, want it to name %s", err, sysctl)
			}
		}
		makeFolders(t, "root")
		if err := os.WriteFile("/proc/sys/user/max_inotify_watches", []byte("4"), 0); err != nil {
			t.Skip(err)
		}
		w := start(t, "root")
		check(t, os.MkdirAll("root/1/2/3/4/5", 0o777))
		wantFailure(t, w, "fs.inotify.max_user_watches")
		wantRefusal("fs.inotify.max_user_watches")
		check(t, os.WriteFile("/proc/sys/user/max_inotify_instances", []byte("0"), 0))
		wantRefusal("fs.inotify.max_user_instances")
	})
}

func TestOverflowIsLostOnlyOnceAllIsWatchedAgain(t *testing.T) {
	var queueLimit int
	setting, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	if _, _ = fmt.Sscan(string(setting), &queueLimit); err != nil || queueLimit > 1<<17 {
		t.Skip("the kernel's queue is too long to fill:", queueLimit, err)
	}
	makeFolders(t, "root/a", "root/b")
	m, w := &mirror{}, &Watcher{hints: make(chan core.Hint)}
	check(t, m.start(t.Context(), "root"))
	// Nothing takes events yet. The kernel merges equal ones, so these alternate.
	for range queueLimit/2 + 4096 {
		check(t, os.Chmod("root/a", 0o755), os.Chmod("root/b", 0o755))
	}
	check(t, os.MkdirAll("root/missed/sub", 0o777))
	stopped := make(chan error)
	go func() { stopped <- m.run(t.Context(), w.hints) }()
	t.Cleanup(func() {
		<-stopped
		m.close()
	})
	waitFor(t, w, everythingLost)
	wantWatched(t, w, "missed/sub")
}

func TestBacklogIsBoundedAndHoldsEachHintOnce(t *testing.T) {
	var b backlog
	for i := range 2 * maxBacklog {
		b.add(core.Hint{Path: core.Path(fmt.Sprint(i % maxBacklog))})
	}
	if first, _ := b.first(); len(b.queue) != maxBacklog || first.Path != "0" {
		t.Fatalf("%d hints wait, from %v", len(b.queue), first)
	}
	b.add(core.Hint{Path: "one too many"})
	b.add(core.Hint{Path: "covered"})
	if first, _ := b.first(); len(b.queue) != 1 || first != everythingLost {
		t.Fatalf("%d hints wait, from %v", len(b.queue), first)
	}
	b.removeFirst()
	b.add(core.Hint{Path: "0"})
	if first, _ := b.first(); first.Path != "0" {
		t.Errorf("after the loss was taken, the next hint is %v", first)
	}
}

// BenchmarkWatcher shows that only starting costs more in a bigger tree.
func BenchmarkWatcher(b *testing.B) {
	for _, size := range []int{100, 20_000} {
		dirs := []string{"root/moving/sub"}
		for i := range size {
			dirs = append(dirs, fmt.Sprintf("root/%d/%d", i/100, i))
		}
		makeFolders(b, dirs...)
		b.Run(fmt.Sprint("start/", size), func(b *testing.B) {
			for b.Loop() {
				check(b, start(b, "root").Close())
			}
		})
		b.Run(fmt.Sprint("move/", size), func(b *testing.B) {
			w, at := start(b, "root"), "moving"
			for i := 0; b.Loop(); i++ {
				check(b, os.Rename("root/"+at, fmt.Sprint("root/moved", i)))
				at = fmt.Sprint("moved", i)
				waitFor(b, w, core.Hint{Path: core.Path(at), Kind: core.HintAppeared})
			}
		})
	}
}

// makeFolders moves to a new temporary folder, and makes these in it.
func makeFolders(t testing.TB, dirs ...string) {
	t.Chdir(t.TempDir())
	for _, dir := range dirs {
		check(t, os.MkdirAll(dir, 0o777))
	}
}

func start(t testing.TB, root string) *Watcher {
	w, err := New(root)
	check(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func next(t testing.TB, w *Watcher) (hint core.Hint, more bool) {
	t.Helper()
	select {
	case hint, more = <-w.Hints():
	case <-time.After(30 * time.Second):
		t.Fatal("no hint came")
	}
	return hint, more
}

func waitFor(t testing.TB, w *Watcher, want core.Hint) {
	t.Helper()
	for hint, more := next(t, w); hint != want; hint, more = next(t, w) {
		if !more {
			t.Fatal("the watcher stopped:", w.Err())
		}
	}
}

func wantWatched(t *testing.T, w *Watcher, dirs ...core.Path) {
	t.Helper()
	for _, dir := range dirs {
		check(t, os.WriteFile(filepath.Join("root", string(dir), "probe"), nil, 0o666))
		waitFor(t, w, core.Hint{Path: dir.Join("probe"), Kind: core.HintAppeared})
	}
}

func wantFailure(t *testing.T, w *Watcher, text string) {
	t.Helper()
	for more := true; more; {
		_, more = next(t, w)
	}
	if err := w.Err(); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("Err = %v, want it to say %q", err, text)
	}
}

func check(t testing.TB, errs ...error) {
	if err := errors.Join(errs...); err != nil {
		t.Helper()
		t.Fatal(err)
	}
}
