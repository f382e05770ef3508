package fstest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// patience is how long a case waits for something that should come at once.
const patience = 30 * time.Second

// Watcher checks the [core.Watcher] contract. Each call to open must return an
// empty folder, and a function that starts watching it.
func Watcher(t *testing.T, open func(*testing.T) (start func() (core.Watcher, error), user User)) {
	run := func(promise string, check func(*watched)) {
		t.Run(promise, func(t *testing.T) {
			start, user := open(t)
			check(&watched{scene: scene{t, user}, starter: start})
		})
	}
	run("writes, attributes and removals are changes", changes)
	run("what is made or moved here appears", appearances)
	run("a new folder is watched all the way down", newFolders)
	run("a moved folder reports under its new name", movedFolder)
	run("a folder moved into a new one is still watched", movedIntoNew)
	run("a folder made again is watched again", remadeFolder)
	run("every folder is watched after any burst of changes", burst)
	run("a path may be of any length", deepFolders)
	run("a folder is watched once it becomes readable", unreadableFolder)
	run("a volume that comes or goes is noticed", volumes)
	run("no link is followed", linksNotFollowed)
	run("reads are not reported", readsNotReported)
	run("the agent's own folder is not reported", privateNotReported)
	run("a slow consumer misses nothing", slowConsumer)
	run("closing ends the hints, without an error", closing)
}

// watched is the scene of a case about a Watcher.
type watched struct {
	scene
	starter func() (core.Watcher, error)
	watcher core.Watcher
	markers int
}

func (w *watched) start() {
	w.Helper()
	watcher, err := w.starter()
	w.must(err)
	w.Cleanup(func() { watcher.Close() })
	w.watcher = watcher
}

// next returns the next hint, or false once there will be no more.
func (w *watched) next() (core.Hint, bool) {
	w.Helper()
	select {
	case hint, more := <-w.watcher.Hints():
		return hint, more
	case <-time.After(patience):
		w.Fatal("no hint came")
		return core.Hint{}, false
	}
}

// drain returns the hints for all that has happened. Hints come in no promised
// order, so it waits for three more changes in turn: even a watcher that polls
// has then made one whole pass.
func (w *watched) drain() []core.Hint {
	w.Helper()
	return slices.Concat(w.untilMarker(), w.untilMarker(), w.untilMarker())
}

// untilMarker makes one more change, and takes hints until it hears of that.
func (w *watched) untilMarker() (hints []core.Hint) {
	w.Helper()
	const prefix = "marker "
	for {
		w.markers++
		marker := core.Path(fmt.Sprint(prefix, w.markers))
		w.files(marker)
		for hint := (core.Hint{}); hint.Kind != core.HintLost; {
			var more bool
			switch hint, more = w.next(); {
			case !more:
				w.Fatal("the watcher stopped:", w.watcher.Err())
			case hint.Path == marker:
				return hints
			case !strings.HasPrefix(string(hint.Path), prefix):
				hints = append(hints, hint)
			}
		}
	}
}

func (w *watched) wantHints(kind core.HintKind, paths ...core.Path) {
	w.Helper()
	hints := w.drain()
	for _, path := range paths {
		if !slices.Contains(hints, core.Hint{Path: path, Kind: kind}) {
			w.Errorf("no hint of kind %d for %q in %v", kind, path, hints)
		}
	}
}

// wantCovered checks that a scan of what was hinted would find each path.
func (w *watched) wantCovered(paths ...core.Path) {
	w.Helper()
	exact, deep := map[core.Path]bool{}, map[core.Path]bool{}
	for _, hint := range w.drain() {
		exact[hint.Path] = true
		deep[hint.Path] = deep[hint.Path] || hint.Kind != core.HintChanged
	}
	for _, path := range paths {
		above := path
		for above != "" && !deep[above] {
			above, _ = above.Split()
		}
		if !exact[path] && !deep[above] {
			w.Fatalf("no hint covers %q", path)
		}
	}
}

// wantOnly checks that there are hints for these paths and for no others.
func (w *watched) wantOnly(paths ...core.Path) {
	w.Helper()
	var got []core.Path
	for _, hint := range w.drain() {
		got = append(got, hint.Path)
	}
	slices.Sort(got)
	if got, want := slices.Compact(got), slices.Sorted(slices.Values(paths)); !slices.Equal(got, want) {
		w.Errorf("got hints for %q, want %q", got, want)
	}
}

// wantWatched checks that a write in each folder is reported, under its own name only.
func (w *watched) wantWatched(dirs ...core.Path) {
	w.Helper()
	w.drain()
	var probes []core.Path
	for _, dir := range dirs {
		probes = append(probes, dir.Join("probe"))
	}
	w.files(probes...)
	w.wantOnly(probes...)
}
