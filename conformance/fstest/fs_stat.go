package fstest

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

func caseTrait(d disk) {
	d.files("Poster")
	_, err := d.fs.Stat("pOSTER")
	if !d.fs.Traits().FoldsCase {
		d.wantError("Stat in another case", err, fs.ErrNotExist)
		d.must(d.fs.Mkdir("poster"))
		d.wantNames("", "Poster", "poster")
		return
	}
	d.must(err)
	d.files("other")
	d.wantError("Mkdir in another case", d.fs.Mkdir("poster"), fs.ErrExist)
	d.wantError("Rename to another case", d.fs.Rename("other", "poster"), fs.ErrExist)
	d.put("POSTER", "edited")
	d.wantContent("Poster", "edited")
	d.wantNames("", "Poster", "other")
}

func trustedTimes(d disk) {
	if !d.fs.Traits().TrustedTimes {
		d.Skip("times are not trusted")
	}
	const tick = int64(20 * time.Millisecond)
	before := time.Now().UnixNano()
	d.files("file")
	stat, after := d.stat("file"), time.Now().UnixNano()
	if min(stat.ModTime, stat.ChangeTime) < before-10*tick || max(stat.ModTime, stat.ChangeTime) > after+tick {
		d.Errorf("a file written between %d and %d is %+v", before, after, stat)
	}
	const fraction = int64(550 * time.Millisecond)
	d.must(d.user.Chtimes("file", someTime+fraction))
	if got := d.stat("file").ModTime - someTime; got < fraction-tick || got > fraction {
		d.Errorf("%d ns past the second became %d", fraction, got)
	}
}

func statDescribes(d disk) {
	d.write("dir/file", "12345")
	d.must(d.user.Chtimes("dir/file", someTime))
	d.need(d.user.Chmod("dir/file", 0o750))
	if stat := d.stat("dir/file"); stat.Type != core.TypeFile || stat.Size != 5 || stat.ModTime != someTime ||
		!d.shows(stat, 0o750) || stat.Exec() != (stat.Lacks&core.LacksExec == 0) || stat.Mount {
		d.Errorf("the file is %+v", stat)
	}
	d.need(d.user.Symlink("dir/file", "link"))
	for path, want := range map[core.Path]core.EntryType{"": core.TypeDir, "dir": core.TypeDir, "link": core.TypeLink} {
		if stat := d.stat(path); stat.Type != want || stat.Size != 0 || stat.Mount || stat.Perm != stat.Perm.Perm() {
			d.Errorf("%q is %+v, want type %d and no size", path, stat, want)
		}
	}
}

func pipes(d disk) {
	d.need(d.user.MakePipe("pipe"))
	if stat := d.stat("pipe"); stat.Type != core.TypeSpecial || stat.Size != 0 {
		d.Errorf("the pipe is %+v", stat)
	}
	d.wantError("Open", second(d.fs.Open("pipe")), core.ErrNotFile)
	d.wantError("OpenDraft", second(d.fs.OpenDraft("pipe")), core.ErrNotFile)
	d.wantError("SetAttributes", d.fs.SetAttributes("pipe", 0o600, someTime), core.ErrNotFile)
	d.wantError("List", second(d.fs.List("pipe")), core.ErrNotDir)
	d.wantAllRefuse("pipe/x", core.ErrNotDir)
	d.must(d.fs.Flush([]core.Path{"pipe"}))
	d.must(d.fs.Remove("pipe"))
}

func stableIDs(d disk) {
	d.files("dir/file", "other")
	dir, file := d.stat("dir").ID, d.stat("dir/file").ID
	if ids := []core.FileID{dir, file, d.stat("other").ID, d.stat("").ID}; len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(ids) {
		d.Errorf("different entries have the IDs %v", ids)
	}
	d.write("dir/file", "rewritten")
	d.must(d.fs.SetAttributes("dir/file", 0o600, someTime))
	if d.stat("dir/file").Lacks&core.LacksLastingID != 0 {
		d.Skip("IDs do not last")
	}
	d.must(d.user.Rename("dir/file", "other"))
	d.must(d.fs.Rename("dir", "moved"))
	if d.stat("other").ID != file || d.stat("moved").ID != dir {
		d.Error("an ID changed")
	}
}

func uniqueIDs(d disk) {
	if !d.fs.Traits().UniqueIDs {
		d.Skip("IDs may be reused")
	}
	d.files("file")
	for range 3 {
		deleted := d.stat("file").ID
		time.Sleep(25 * time.Millisecond) // an ID may hold a birth time, which moves in steps
		d.must(d.user.RemoveAll("file"))
		if d.files("file"); d.stat("file").ID == deleted {
			d.Fatal("a new file got the ID of a deleted one")
		}
	}
}

func hardLinks(d disk) {
	d.files("file")
	d.need(d.user.HardLink("file", "twin"))
	if stat := d.stat("file"); stat.ID != d.stat("twin").ID && stat.Lacks&core.LacksLastingID == 0 {
		d.Error("the IDs differ")
	}
	d.wantError("Rename", d.fs.Rename("file", "twin"), fs.ErrExist)
	d.wantNames("", "file", "twin")
}

func changeTime(d disk) {
	d.write("file", "before")
	before := d.stat("file")
	// Times move in steps, so it may take more than one write.
	for deadline := time.Now().Add(patience); d.stat("file").ChangeTime <= before.ChangeTime; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatal("writing does not move the change time")
		}
		d.write("file", "after!")
	}
	if !d.fs.Traits().TrustedTimes {
		return // FAT keeps no change time, and shows the modification time in its place
	}
	d.must(d.user.Chtimes("file", someTime))
	d.must(d.fs.SetAttributes("file", before.Perm, someTime))
	if d.stat("file").ChangeTime <= before.ChangeTime {
		d.Error("setting the modification time put the change time back")
	}
}

func (d disk) wantListingLikeStat(dir core.Path) {
	d.Helper()
	entries, err := d.fs.List(dir)
	d.must(err)
	for _, entry := range entries {
		if stat := d.stat(dir.Join(entry.Name)); entry.Stat != stat {
			d.Errorf("%s is listed as %+v, but is %+v", entry.Name, entry.Stat, stat)
		}
	}
}

func listing(d disk) {
	d.wantNames("")
	d.files("b", "a b", "Z", ".hidden", "a/inner", "10", "9")
	d.wantNames("", ".hidden", "10", "9", "Z", "a", "a b", "b")
	d.wantNames("a", "inner")
	d.wantError("List of a file", second(d.fs.List("b")), core.ErrNotDir)
	d.wantListingLikeStat("")
	d.need(d.user.Symlink("a", "link"))
	d.wantListingLikeStat("")
}

func vanishingEntries(d disk) {
	d.files("a", "y", "z")
	defer d.meanwhile(func() error { return errors.Join(d.user.Rename("y", "x"), d.user.Rename("x", "y")) })()
	for range 2000 {
		entries, err := d.fs.List("")
		d.must(err)
		if len(entries) < 2 || entries[0].Name != "a" || entries[len(entries)-1].Name != "z" ||
			slices.ContainsFunc(entries, func(e core.Entry) bool { return e.Type != core.TypeFile }) {
			d.Fatalf("listed %+v", entries)
		}
	}
}

func partialListing(d disk) {
	d.files("dir/file")
	d.restrict("dir", 0o444) // its names can be read, but not looked up
	d.wantError("List", second(d.fs.List("dir")), fs.ErrPermission)
}
