package fstest

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/craft-cloud/craft-cloud/core"
)

// wantAllRefuse checks that every operation but Flush refuses path.
func (d disk) wantAllRefuse(path core.Path, want error) {
	d.Helper()
	d.files("other")
	for op, err := range map[string]error{
		"Stat":          second(d.fs.Stat(path)),
		"List":          second(d.fs.List(path)),
		"Open":          second(d.fs.Open(path)),
		"OpenDraft":     second(d.fs.OpenDraft(path)),
		"SetAttributes": d.fs.SetAttributes(path, 0o600, someTime),
		"Mkdir":         d.fs.Mkdir(path),
		"Rename from":   d.fs.Rename(path, "free"),
		"Rename to":     d.fs.Rename("other", path),
		"Remove":        d.fs.Remove(path),
		"RemoveDir":     d.fs.RemoveDir(path),
	} {
		d.wantError(fmt.Sprintf("%s %q", op, path), err, want)
	}
	d.wantExchangeError(path, "other", want)
	d.wantExchangeError("other", path, want)
}

func pathThroughNonFolder(d disk) {
	d.files("dir/sub/file", "plain")
	d.wantAllRefuse("plain/x", core.ErrNotDir)
	d.need(d.user.Symlink("dir", "link"))
	d.must(d.user.Symlink("sub", "dir/link"))
	d.must(d.user.Symlink("..", "outside"))
	d.must(d.user.Symlink("nowhere", "dangling"))
	for _, path := range []core.Path{"link/sub", "link/sub/file", "link/new", "dir/link/file", "outside/x", "dangling/x"} {
		d.wantAllRefuse(path, core.ErrNotDir)
	}
	d.wantContent("dir/sub/file", "dir/sub/file")
}

func linkAtEnd(d disk) {
	d.files("file", "dir/x")
	before := d.stat("file")
	for _, target := range []string{"file", "dir", "nowhere"} {
		d.need(d.user.Symlink(target, "link"))
		d.wantError("List", second(d.fs.List("link")), core.ErrNotDir)
		d.wantError("Open", second(d.fs.Open("link")), core.ErrNotFile)
		d.wantError("OpenDraft", second(d.fs.OpenDraft("link")), core.ErrNotFile)
		d.wantError("SetAttributes", d.fs.SetAttributes("link", 0o600, someTime), core.ErrNotFile)
		d.wantError("Mkdir", d.fs.Mkdir("link"), fs.ErrExist)
		d.wantError("Rename", d.fs.Rename("dir/x", "link"), fs.ErrExist)
		d.wantError("RemoveDir", d.fs.RemoveDir("link"), core.ErrNotDir)
		d.must(d.fs.Rename("link", "moved"))
		d.must(d.fs.Remove("moved"))
	}
	d.wantNames("", "dir", "file")
	if after := d.stat("file"); after != before {
		d.Errorf("the link's target went from %+v to %+v", before, after)
	}
}

func linkSwappedIn(d disk) {
	d.files("dir/file", "secret/file")
	d.need(d.user.Symlink("secret", "link"))
	secret := d.stat("secret/file")
	defer d.meanwhile(func() error { return d.fs.Exchange("dir", "link") })()
	for range 2000 {
		err := d.fs.SetAttributes("dir/file", 0o600, someTime)
		if err != nil && !errors.Is(err, core.ErrNotDir) {
			d.Fatal(err)
		}
	}
	if d.stat("secret/file") != secret {
		d.Error("a file was changed through the link")
	}
}

func invalidPaths(d disk) {
	d.files("dir/file")
	for _, path := range []core.Path{".", "..", "../x", "/", "/dir", "dir/", "dir//file", "dir/./file", "dir/../dir", "missing/..", "a\x00b"} {
		d.wantAllRefuse(path, fs.ErrInvalid)
		d.wantError("Flush", d.fs.Flush([]core.Path{"dir", path}), fs.ErrInvalid)
	}
	d.wantError("a name that is too long", d.fs.Mkdir(core.Path(strings.Repeat("n", 2000))), fs.ErrInvalid)
}

func missingPaths(d disk) {
	d.wantAllRefuse("missing/x", fs.ErrNotExist)
	d.wantError("Stat", second(d.fs.Stat("missing")), fs.ErrNotExist)
	d.wantError("List", second(d.fs.List("missing")), fs.ErrNotExist)
	d.wantError("Open", second(d.fs.Open("missing")), fs.ErrNotExist)
	d.wantError("SetAttributes", d.fs.SetAttributes("missing", 0o600, someTime), fs.ErrNotExist)
	d.wantError("Rename", d.fs.Rename("missing", "free"), fs.ErrNotExist)
	d.wantExchangeError("other", "missing", fs.ErrNotExist)
	d.wantError("Remove", d.fs.Remove("missing"), fs.ErrNotExist)
	d.wantError("RemoveDir", d.fs.RemoveDir("missing"), fs.ErrNotExist)
	d.wantNames("", "other")
}

func rootStays(d disk) {
	d.wantError("RemoveDir", d.fs.RemoveDir(""), fs.ErrInvalid)
	d.files("file")
	d.wantError("Rename from", d.fs.Rename("", "free"), fs.ErrInvalid)
	d.wantError("Rename to", d.fs.Rename("file", ""), fs.ErrInvalid)
	d.wantExchangeError("", "file", fs.ErrInvalid)
	d.wantError("Remove", d.fs.Remove(""), core.ErrNotFile)
	d.wantError("Open", second(d.fs.Open("")), core.ErrNotFile)
	d.wantError("OpenDraft", second(d.fs.OpenDraft("")), core.ErrNotFile)
	d.wantError("Mkdir", d.fs.Mkdir(""), fs.ErrExist)
}

func oddNames(d disk) {
	names := []string{" lead", "-rf", "..x", "100%s", "Cafe\u0301", "na\u00efve", "絵 🎨", strings.Repeat("n", 255)}
	for _, name := range names {
		d.put(core.Path(name), name)
		d.wantContent(core.Path(name), name)
	}
	const composed = "Caf\u00e9"
	if _, err := d.fs.Stat(composed); err == nil { // the disk takes both forms for one name
		names[slices.Index(names, "Cafe\u0301")] = composed
	}
	slices.Sort(names)
	d.wantNames("", names...)
}

// deepPath is longer than any system lets one path be.
func deepPath() (path core.Path) {
	for range 40 {
		path = path.Join(strings.Repeat("d", 250))
	}
	return path
}

func longPath(d disk) {
	var dir core.Path
	for _, name := range deepPath().Names() {
		dir = dir.Join(name)
		d.must(d.fs.Mkdir(dir))
	}
	d.put(dir.Join("a"), "deep")
	d.must(d.fs.SetAttributes(dir.Join("a"), 0o644, someTime))
	d.must(d.fs.Rename(dir.Join("a"), dir.Join("b")))
	d.must(d.fs.Flush([]core.Path{dir, dir.Join("b")}))
	d.wantNames(dir, "b")
	d.wantRead(d.open(dir.Join("b")), "deep")
}

func permissions(d disk) {
	d.files("unreadable", "read-only", "closed/file", "frozen/file")
	d.restrict("unreadable", 0)
	d.restrict("read-only", 0o444)
	d.restrict("closed", 0)
	d.restrict("frozen", 0o555)
	d.wantAllRefuse("closed/file", fs.ErrPermission)
	d.wantError("List", second(d.fs.List("closed")), fs.ErrPermission)
	d.wantError("Open", second(d.fs.Open("unreadable")), fs.ErrPermission)
	d.wantError("OpenDraft", second(d.fs.OpenDraft("read-only")), fs.ErrPermission)
	d.wantError("OpenDraft of a new file", second(d.fs.OpenDraft("frozen/new")), fs.ErrPermission)
	d.wantError("Mkdir", d.fs.Mkdir("frozen/new"), fs.ErrPermission)
	d.wantError("Remove", d.fs.Remove("frozen/file"), fs.ErrPermission)
	d.wantError("Rename from", d.fs.Rename("frozen/file", "free"), fs.ErrPermission)
	d.wantError("Rename to", d.fs.Rename("other", "frozen/new"), fs.ErrPermission)

	d.must(d.fs.Flush([]core.Path{"unreadable", "closed", "closed/file"}))
	d.must(d.fs.SetAttributes("unreadable", 0o644, someTime))
	d.wantRead(d.open("unreadable"), "unreadable")
}

func fullDisk(d disk) {
	const capacity = 64 << 10
	d.mount("small", capacity)
	draft := d.draft("small/big")
	d.wantError("WriteAt", second(draft.WriteAt(make([]byte, 2*capacity), 0)), core.ErrNoSpace)
	d.must(draft.Close())
	for _, path := range []core.Path{"small/big", "small/again"} {
		d.put(path, strings.Repeat("x", capacity*3/4))
		d.must(d.fs.Remove(path))
	}
	d.put("small/most", strings.Repeat("x", capacity*3/4))
	if room, err := d.fs.Room("small"); err != nil || room < capacity/8 || room > capacity/4 {
		d.Errorf("with a quarter of %d bytes left, Room = %d, %v", capacity, room, err)
	}
}

func otherVolume(d disk) {
	d.files("file", "dir/volume/covered")
	d.mount("dir/volume", 1<<20)
	d.must(d.fs.Mkdir("dir/volume/sub"))
	d.put("dir/volume/new", "there")
	d.must(d.fs.Rename("dir/volume/new", "dir/volume/sub/file"))
	d.must(d.fs.Flush([]core.Path{"dir/volume/sub/file", "dir/volume/new", "dir/volume"}))
	d.wantNames("dir/volume", "sub")
	for _, path := range []core.Path{"", "dir", "dir/volume", "dir/volume/sub", "dir/volume/sub/file"} {
		if got := d.stat(path).Mount; got != (path == "dir/volume") {
			d.Errorf("%q has Mount %v", path, got)
		}
	}
	d.wantListingLikeStat("dir")
	d.wantError("Rename", d.fs.Rename("file", "dir/volume/file"), core.ErrOtherVolume)
	d.wantExchangeError("dir/volume/sub/file", "file", core.ErrOtherVolume)
	d.wantError("moving the mount point", d.fs.Rename("dir/volume", "free"), core.ErrInUse)
	d.wantError("removing the mount point", d.fs.RemoveDir("dir/volume"), core.ErrInUse)

	d.must(d.user.Unmount("dir/volume"))
	d.wantNames("dir/volume", "covered")
	if d.stat("dir/volume").Mount {
		d.Error("Mount is still set after unmounting")
	}
}

func concurrentUse(d disk) {
	const workers = 8
	results := make([]error, workers)
	var running sync.WaitGroup
	for i := range workers {
		running.Go(func() {
			own := core.Path(fmt.Sprint(i))
			for range 20 {
				err := errors.Join(d.fs.Mkdir(own), second(d.fs.List("")), d.fs.Rename(own, own+"x"), d.fs.RemoveDir(own+"x"))
				if err != nil {
					d.Error(err)
				}
			}
			results[i] = errors.Join(d.fs.Mkdir(own), d.fs.Rename(own, "prize"))
		})
	}
	running.Wait()
	losers := slices.DeleteFunc(results, func(err error) bool { return !errors.Is(err, fs.ErrExist) })
	if len(losers) != workers-1 {
		d.Errorf("%d of %d renames to one name were refused", len(losers), workers)
	}
}
