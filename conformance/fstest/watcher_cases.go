package fstest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

const private = names.Private

func changes(w *watched) {
	w.files("a/b/written", "a/held", "a/mode", "time", "a/removed", "a/left", "dir/file", "mode/file")
	writer := w.holdOpen("a/held")
	w.start()
	w.write("a/b/written", "again")
	w.must(second(writer.Write([]byte("more"))))
	w.must(w.user.Chmod("a/mode", 0o755))
	w.must(w.user.Chmod("mode", 0o700))
	w.must(w.user.Chtimes("time", someTime))
	w.must(w.user.RemoveAll("a/removed"))
	w.must(w.user.RemoveAll("dir"))
	w.must(w.user.Rename("a/left", "elsewhere"))
	w.wantHints(core.HintChanged, "a/b/written", "a/held", "a/mode", "mode", "time", "a/removed", "dir", "a/left")
}

func appearances(w *watched) {
	w.files("a/file", "a/folder/file", "a/saved", "b/replaced")
	w.start()
	w.files("a/new")
	w.must(w.user.MkdirAll("a/made"))
	w.must(w.user.Rename("a/file", "b/file"))
	w.must(w.user.Rename("a/folder", "b/folder"))
	w.must(w.user.Rename("a/saved", "b/replaced"))
	w.wantHints(core.HintAppeared, "a/new", "a/made", "b/file", "b/folder", "b/replaced")
}

func newFolders(w *watched) {
	w.files(private + "/staged/deep/file")
	w.start()
	w.files("a/b/c/file")
	w.must(w.user.Rename(private+"/staged", "arrived"))
	w.wantCovered("a/b/c/file", "arrived/deep/file")
	w.wantWatched("a", "a/b", "a/b/c", "arrived", "arrived/deep")
}

func movedFolder(w *watched) {
	w.files("a/b/c/file")
	w.start()
	w.must(w.user.Rename("a", "z"))
	w.wantCovered("a", "z/b/c/file")
	w.wantWatched("z", "z/b", "z/b/c")

	w.must(w.user.Rename("z", "y"))
	w.must(w.user.Rename("y", "z"))
	w.wantWatched("z", "z/b", "z/b/c")
}

func movedIntoNew(w *watched) {
	w.files("moving/sub/file")
	w.start()
	at := core.Path("moving")
	for i := range 20 {
		dir := core.Path(fmt.Sprint("new ", i))
		w.must(w.user.MkdirAll(dir))
		w.must(w.user.Rename(at, dir.Join("moving")))
		at = dir.Join("moving")
		w.wantWatched(at, at.Join("sub"))
	}
}

func remadeFolder(w *watched) {
	w.files("a/b/file")
	w.start()
	for range 10 {
		w.must(w.user.RemoveAll("a"))
		w.must(w.user.MkdirAll("a/b"))
		w.wantWatched("a", "a/b")
	}
}

func burst(w *watched) {
	w.start()
	rng := rand.New(rand.NewPCG(1, 2))
	dirs := []core.Path{""}
	for range 20 {
		for range 30 {
			dirs = w.changeFolders(rng, dirs)
		}
		w.wantWatched(dirs...)
	}
}

// changeFolders makes, moves or removes a folder, and returns those that there now are.
func (w *watched) changeFolders(rng *rand.Rand, dirs []core.Path) []core.Path {
	old := dirs[rng.IntN(len(dirs))]
	fresh := dirs[rng.IntN(len(dirs))].Join(fmt.Sprint(rng.IntN(3)))
	inOld := func(path core.Path) bool { return old == "" || strings.HasPrefix(string(path)+"/", string(old)+"/") }
	switch choice := rng.IntN(10); {
	case choice == 0 && old != "":
		w.must(w.user.RemoveAll(old))
		return slices.DeleteFunc(dirs, inOld)
	case slices.Contains(dirs, fresh):
	case choice < 5 || inOld(fresh):
		w.must(w.user.MkdirAll(fresh))
		return append(dirs, fresh)
	default:
		w.must(w.user.Rename(old, fresh))
		for i, dir := range dirs {
			if inOld(dir) {
				dirs[i] = fresh + dir[len(old):]
			}
		}
	}
	return dirs
}

func deepFolders(w *watched) {
	deep := deepPath()
	w.must(w.user.MkdirAll("old/" + deep))
	w.start()
	w.must(w.user.MkdirAll("new/" + deep))
	w.wantWatched("old/"+deep, "new/"+deep)
	w.must(w.user.Rename("old", "moved"))
	w.wantWatched("moved/" + deep)
}

func unreadableFolder(w *watched) {
	w.files("closed/sub/file", "names only/sub/file", "open/file")
	w.restrict("closed", 0)
	w.restrict("names only", 0o444)
	w.start()
	w.wantWatched("open")
	w.must(w.user.Chmod("closed", 0o755))
	w.must(w.user.Chmod("names only", 0o755))
	w.wantCovered("closed", "names only")
	w.wantWatched("closed", "closed/sub", "names only", "names only/sub")
}

func volumes(w *watched) {
	const point = "a drive"
	// Word of a volume may come by another way than other hints, and so after them.
	waitForPoint := func() {
		for hint, more := w.next(); hint.Path != point || hint.Kind == core.HintChanged; hint, more = w.next() {
			if !more {
				w.Fatal("the watcher stopped:", w.watcher.Err())
			}
		}
	}
	w.files(point + "/covered/file")
	w.start()
	w.mount(point, 1<<20)
	waitForPoint()
	w.files(point + "/sub/file")
	w.wantWatched(point, point+"/sub")
	w.must(w.user.Unmount(point))
	waitForPoint()
	w.wantWatched(point, point+"/covered")
}

func linksNotFollowed(w *watched) {
	w.files(private+"/hidden/sub/file", "dir/file")
	w.need(w.user.Symlink(private+"/hidden", "old link"))
	w.must(w.user.Symlink("dir", "a link"))
	w.start()
	w.must(w.user.Symlink(private+"/hidden", "new link"))
	w.must(w.user.Symlink(".", "loop"))
	w.wantOnly("new link", "loop")
	w.files(private+"/hidden/file", private+"/hidden/sub/file", "dir/file")
	w.wantOnly("dir/file")
}

func readsNotReported(w *watched) {
	w.files("dir/file")
	w.start()
	w.wantContent("dir/file", "dir/file")
	w.wantOnly()
}

func privateNotReported(w *watched) {
	w.files("old/"+private+"/file", "new/file")
	w.start()
	w.files(private+"/tmp/draft", "old/"+private+"/file", "new/"+private+"/file")
	w.wantOnly()
	w.files(private+"/tmp/draft", "new/"+private+"/file")
	w.must(w.user.Rename(private+"/tmp/draft", "landed"))
	w.must(w.user.RemoveAll(private))
	w.wantOnly("landed")
}

func slowConsumer(w *watched) {
	w.must(w.user.MkdirAll("dir"))
	w.start()
	var paths []core.Path
	for i := range 2000 {
		paths = append(paths, core.Path(fmt.Sprint("dir/", i)))
	}
	paths = append(paths, "dir/late/file")
	w.files(paths...)
	w.wantCovered(paths...)
	w.wantWatched("dir/late")
}

func closing(w *watched) {
	w.start()
	for i := range 500 {
		w.files(core.Path(fmt.Sprint("unread ", i)))
	}
	w.must(w.watcher.Close())
	w.must(w.watcher.Close())
	w.files("too late")
	for hint, more := w.next(); more; hint, more = w.next() {
		if hint.Path == "too late" {
			w.Error("a change after Close was reported")
		}
	}
	w.must(w.watcher.Err())
}
