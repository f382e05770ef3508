package fstest

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"sync"
	"testing/iotest"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

func (d disk) wantRead(file io.ReaderAt, want string) {
	d.Helper()
	got := make([]byte, len(want)+1)
	if n, err := file.ReadAt(got, 0); !errors.Is(err, io.EOF) || string(got[:n]) != want {
		d.Errorf("read %.40q (%v), want %.40q and the end", got[:n], err, want)
	}
}

func reading(d disk) {
	const content = "some bytes to read"
	d.write("dir/file", content)
	file := d.open("dir/file")
	d.must(iotest.TestReader(io.NewSectionReader(file, 0, int64(len(content))), []byte(content)))
	d.wantRead(file, content)
	if n, err := file.ReadAt(make([]byte, 1), 1000); n != 0 || err != io.EOF { //nolint:errorlint // readers must not wrap it
		d.Errorf("reading past the end gave %d, %v", n, err)
	}
	if _, err := file.ReadAt(make([]byte, 1), -1); err == nil {
		d.Error("reading before the start succeeded")
	}
	d.wantError("Open of a folder", second(d.fs.Open("dir")), core.ErrNotFile)
	d.wantError("OpenDraft of a folder", second(d.fs.OpenDraft("dir")), core.ErrNotFile)
}

func openFileFollows(d disk) {
	d.write("file", "first")
	file := d.open("file")
	d.must(d.user.Rename("file", "moved"))
	d.write("file", "a stranger")
	d.write("moved", "second")
	d.wantRead(file, "second")
	if stat, err := file.Stat(); err != nil || stat != d.stat("moved") {
		d.Errorf("the open file is %+v (%v), want %+v", stat, err, d.stat("moved"))
	}
	d.must(d.user.RemoveAll("moved"))
	d.write("moved", "another stranger")
	d.wantRead(file, "second")
}

func probeYields(d disk) {
	d.files("file")
	file := d.open("file")
	stop := d.meanwhile(func() error {
		file.HasWriter()
		return nil
	})
	for range 200 {
		d.must(d.holdOpen("file").Close())
	}
	stop()
}

func readerYields(d disk) {
	d.files("file", "saved")
	d.open("file").HasWriter()
	d.must(d.holdOpen("file").Close())
	d.write("file", "in place")
	d.must(d.user.Rename("saved", "file"))
	d.open("file")
	d.must(d.user.RemoveAll("file"))
}

func seesWriters(d disk) {
	d.files("file", "other")
	file := d.open("file")
	d.open("file")
	d.holdOpen("other")
	if file.HasWriter() {
		d.Error("a reader, or a writer of another file, counts as a writer")
	}
	first, last := d.holdOpen("file"), d.holdOpen("file")
	d.must(first.Close())
	if d.fs.Traits().SeesWriters && (!file.HasWriter() || !d.open("file").HasWriter()) {
		d.Error("the writer is not seen")
	}
	d.must(last.Close())
	if file.HasWriter() {
		d.Error("a writer is seen after it has closed the file")
	}
}

func closedFiles(d disk) {
	draft, file := d.draft("file"), d.open("file")
	d.must(errors.Join(draft.Close(), file.Close()))
	d.wantError("ReadAt", second(file.ReadAt(make([]byte, 1), 0)), fs.ErrClosed)
	d.wantError("Stat", second(file.Stat()), fs.ErrClosed)
	d.wantError("WriteAt", second(draft.WriteAt([]byte("x"), 0)), fs.ErrClosed)
	d.wantError("Truncate", draft.Truncate(1), fs.ErrClosed)
	d.wantContent("file", "")
}

func draftKeeps(d disk) {
	d.write("draft", "half done")
	draft := d.draft("draft")
	d.wantRead(draft, "half done")
	d.writeAt(draft, 0, "well")
	d.writeAt(draft, 11, "!")
	d.wantRead(draft, "well done\x00\x00!")
	d.must(draft.Close())
	d.wantContent("draft", "well done\x00\x00!")
}

func draftRanges(d disk) {
	// It is big enough for whatever an implementation does about big files.
	const size, piece, writers = 32 << 20, 700_001, 4
	random := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	content, draft := string(random), d.draft("draft")
	var running sync.WaitGroup
	for first := range writers {
		running.Go(func() {
			for off := first * piece; off < size; off += writers * piece {
				d.writeAt(draft, int64(off), content[off:min(off+piece, size)])
			}
		})
	}
	running.Wait()
	d.wantRead(draft, content)
	d.must(draft.Close())
	d.wantRead(d.open("draft"), content)
}

func draftTruncate(d disk) {
	draft := d.draft("draft")
	d.writeAt(draft, 0, "abcdef")
	d.must(draft.Truncate(2))
	d.wantRead(draft, "ab")
	d.must(draft.Truncate(4))
	d.wantRead(draft, "ab\x00\x00")
	if draft.Truncate(-1) == nil || second(draft.WriteAt([]byte("x"), -1)) == nil {
		d.Error("a negative size or offset was accepted")
	}
}

func defaultPermissions(d disk) {
	d.files("user/file")
	d.must(d.fs.Mkdir("agent"))
	d.put("agent/file", "")
	for ours, theirs := range map[core.Path]core.Path{"agent": "user", "agent/file": "user/file"} {
		if got, want := d.stat(ours).Perm, d.stat(theirs).Perm; got != want {
			d.Errorf("%s has %v, want %v", ours, got, want)
		}
	}
}

func setAttributes(d disk) {
	d.files("dir/file")
	d.wantError("SetAttributes of a folder", d.fs.SetAttributes("dir", 0o700, someTime), core.ErrNotFile)
	for perm, modTime := range map[fs.FileMode]int64{0o777: someTime, 0o400: 0, 0o644: -someTime} {
		if !d.fs.Traits().TrustedTimes {
			modTime = someTime + int64(perm)*int64(2*time.Second) // FAT's calendar starts in 1980
		}
		d.must(d.fs.SetAttributes("dir/file", perm, modTime))
		if stat := d.stat("dir/file"); !d.shows(stat, perm) || stat.ModTime != modTime {
			d.Errorf("set %v and %d, got %+v", perm, modTime, stat)
		}
	}
	d.wantContent("dir/file", "dir/file")
}
