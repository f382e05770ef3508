package fstest

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/craft-cloud/craft-cloud/core"
)

func mkdir(d disk) {
	d.files("file")
	d.wantError("two levels", d.fs.Mkdir("a/b"), fs.ErrNotExist)
	d.must(d.fs.Mkdir("a"))
	d.wantNames("a")
	d.wantError("on a folder", d.fs.Mkdir("a"), fs.ErrExist)
	d.wantError("on a file", d.fs.Mkdir("file"), fs.ErrExist)
}

func renameMoves(d disk) {
	d.files("a/sub/file", "b/file")
	d.must(d.fs.Rename("a/sub", "b/moved"))
	d.must(d.fs.Rename("b/file", "top"))
	d.wantNames("a")
	d.wantNames("b", "moved")
	d.wantContent("b/moved/file", "a/sub/file")
	d.wantContent("top", "b/file")
}

func renameNeverReplaces(d disk) {
	d.files("file", "taken", "dir/x")
	d.must(d.user.MkdirAll("empty"))
	for _, from := range []core.Path{"file", "dir"} {
		for _, to := range []core.Path{"file", "taken", "dir", "empty"} {
			d.wantError(fmt.Sprint(from, " to ", to), d.fs.Rename(from, to), fs.ErrExist)
		}
	}
	d.wantNames("", "dir", "empty", "file", "taken")
	d.wantContent("taken", "taken")
}

func renameCase(d disk) {
	d.files("dir/file")
	d.must(d.fs.Rename("dir/file", "dir/File"))
	d.must(d.fs.Rename("dir", "DIR"))
	d.wantNames("", "DIR")
	d.wantNames("DIR", "File")
	d.wantContent("DIR/File", "dir/file")
	if !d.fs.Traits().FoldsCase {
		d.files("DIR/file")
		d.wantError("onto a twin", d.fs.Rename("DIR/File", "DIR/file"), fs.ErrExist)
		d.wantNames("DIR", "File", "file")
	}
}

func intoItself(d disk) {
	d.files("a/b/file")
	d.wantError("Rename", d.fs.Rename("a", "a/b/c"), fs.ErrInvalid)
	d.wantExchangeError("a", "a/b", fs.ErrInvalid)
	d.wantExchangeError("a/b/file", "a", fs.ErrInvalid)
	d.wantContent("a/b/file", "a/b/file")
}

func exchangeSwaps(d disk) {
	d.files("a", "dir/b", "folder/inner")
	a, b := d.stat("a").ID, d.stat("dir/b").ID
	d.need(d.fs.Exchange("a", "dir/b"))
	if d.stat("a").ID != b || d.stat("dir/b").ID != a {
		d.Error("the IDs did not change places")
	}
	d.wantContent("dir/b", "a")
	d.must(d.fs.Exchange("a", "folder"))
	d.wantContent("folder", "dir/b")
	d.wantContent("a/inner", "folder/inner")
}

func exchangeAtomic(d disk) {
	d.files("a", "b")
	defer d.meanwhile(func() error { return d.fs.Exchange("a", "b") })()
	for range 2000 {
		d.stat("a")
		d.stat("b")
	}
}

func heldOpen(d disk) {
	d.files("file")
	writer, at := d.holdOpen("file"), core.Path("moved")
	if err := d.fs.Rename("file", at); err != nil {
		d.wantError("Rename", err, core.ErrInUse)
		at = "file"
	}
	d.must(second(writer.Write([]byte(" and more"))))
	d.must(writer.Close())
	d.wantNames("", string(at))
	d.wantContent(at, "file and more")
	d.must(d.fs.Remove(at))
}

func remove(d disk) {
	d.files("dir/file")
	d.must(d.fs.Remove("dir/file"))
	d.wantError("Remove of a folder", d.fs.Remove("dir"), core.ErrNotFile)
	d.wantNames("dir")
}

func removeDir(d disk) {
	d.files("dir/file")
	d.wantError("a folder with a file", d.fs.RemoveDir("dir"), core.ErrNotEmpty)
	d.wantError("a file", d.fs.RemoveDir("dir/file"), core.ErrNotDir)
	d.must(d.fs.Remove("dir/file"))
	d.must(d.fs.RemoveDir("dir"))
	d.wantNames("")
}

func flushAnything(d disk) {
	d.must(d.fs.Flush(nil))
	d.files("dir/file")
	paths := []core.Path{"", "dir", "dir/file", "dir/file", "missing", "missing/x", "dir/file/x"}
	d.must(d.fs.Flush(paths))
	for i := range 300 {
		paths = append(paths, core.Path(fmt.Sprint("many/", i)))
		d.files(paths[len(paths)-1])
	}
	d.must(d.fs.Flush(paths))
	d.wantContent("dir/file", "dir/file")
}

// landAndCutPower makes a file as a download does, many times over since a
// power cut may spare it by chance.
func (d disk) landAndCutPower(flush func(draft, dir, file core.Path) []core.Path) {
	for i := range 20 {
		dir := core.Path(fmt.Sprint(i))
		draft, file := dir.Join("draft"), dir.Join("file")
		d.put(dir+" gone", "")
		d.must(d.fs.Mkdir(dir))
		d.put(draft, "content")
		d.must(errors.Join(d.fs.SetAttributes(draft, 0o700, someTime), d.fs.Rename(draft, file), d.fs.Remove(dir+" gone")))
		d.must(d.fs.Flush(flush(draft, dir, file)))
		d.need(d.user.CutPower())

		d.wantNames(dir, "file")
		d.wantContent(file, "content")
		d.wantError("the removed file", second(d.fs.Stat(dir+" gone")), fs.ErrNotExist)
		if stat := d.stat(file); !d.shows(stat, 0o700) || stat.ModTime != someTime {
			d.Fatalf("the attributes were lost: %+v", stat)
		}
	}
}

func flushedSurvives(d disk) {
	d.landAndCutPower(func(_, dir, file core.Path) []core.Path { return []core.Path{file, dir, ""} })
}

func flushMoved(d disk) {
	d.landAndCutPower(func(draft, _, _ core.Path) []core.Path { return []core.Path{draft} })
}
