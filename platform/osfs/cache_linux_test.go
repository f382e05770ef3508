package osfs

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/pages"
)

const testFileSize = 96 << 20

// slack allows for the partial blocks at the ends of each write, and for read-ahead.
const slack = 8 << 20

func TestBigDraftDoesNotFillTheCache(t *testing.T) {
	disk, path := withBigFile(t)
	draft, err := disk.OpenDraft("big")
	check(t, err)
	writeChunks(t, draft, testFileSize)
	if cached := cachedBytes(t, path); cached > bigFile+slack {
		t.Errorf("%d MiB cached", cached>>20)
	}
	check(t, draft.Close())
}

func TestReadingLeavesTheCacheAsItWas(t *testing.T) {
	disk, path := withBigFile(t)
	const usersPart = 32 << 20
	user, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	defer user.Close()
	_, err = user.WriteAt(make([]byte, usersPart), 16<<20)
	check(t, err)
	check(t, user.Sync())

	file, err := disk.Open("big")
	check(t, err)
	readThrough(t, file)
	if cached := cachedBytes(t, path); cached > usersPart+slack {
		t.Errorf("%d MiB cached before closing; the user had %d", cached>>20, usersPart>>20)
	}
	check(t, file.Close())
	if cached := cachedBytes(t, path); cached < usersPart-slack || cached > usersPart+slack {
		t.Errorf("%d MiB cached after closing; the user had %d", cached>>20, usersPart>>20)
	}
}

// Aligned or not, cached or not, a big file must act like any other.
func TestBigFileReadsBackWhatWasWritten(t *testing.T) {
	disk, root := openTemp(t)
	source := rand.NewChaCha8([32]byte{1})
	dice := rand.New(source)
	want := make([]byte, 3*bigFile+1234)
	_, _ = source.Read(want)
	var cuts []int
	for at := 0; at < len(want); at += []int{1, pages.Block, 1 + dice.IntN(6<<20)}[dice.IntN(3)] {
		cuts = append(cuts, at)
	}
	cuts = append(cuts, len(want))

	draft, err := disk.OpenDraft("big")
	check(t, err)
	buf := pages.Get()
	defer pages.Put(buf)
	for _, i := range dice.Perm(len(cuts) - 1) {
		part := buf[[]int{cuts[i] % pages.Block, 7}[dice.IntN(2)]:][:cuts[i+1]-cuts[i]]
		copy(part, want[cuts[i]:])
		_, err := draft.WriteAt(part, int64(cuts[i]))
		check(t, err)
	}
	check(t, draft.Close())

	evictFile(t, filepath.Join(root, "big"))
	file, err := disk.Open("big")
	check(t, err)
	defer file.Close()
	for _, at := range append(cuts, len(want)-1, len(want)+pages.Block) {
		rest := want[min(at, len(want)):]
		got := buf[:1+dice.IntN(bigFile)]
		n, err := file.ReadAt(got, int64(at))
		if !bytes.Equal(got[:n], rest[:min(len(got), len(rest))]) || (n < len(got)) != errors.Is(err, io.EOF) {
			t.Fatalf("reading %d bytes at %d gave %d, %v, or other bytes", len(got), at, n, err)
		}
	}
}

// withBigFile makes a file called big, none of which is cached.
func withBigFile(t *testing.T) (disk *Fs, path string) {
	disk, root := openTemp(t)
	path = filepath.Join(root, "big")
	check(t, os.WriteFile(path, make([]byte, testFileSize), 0o666))
	if evictFile(t, path); cachedBytes(t, path) > 0 {
		t.Skip("the temporary folder is not on a disk whose cache can be dropped")
	}
	return disk, path
}

func evictFile(t testing.TB, path string) {
	f, err := os.Open(path)
	check(t, err)
	defer f.Close()
	check(t, f.Sync())
	check(t, unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED))
}

func cachedBytes(t testing.TB, path string) (cached int) {
	f, err := os.Open(path)
	check(t, err)
	defer f.Close()
	info, err := f.Stat()
	check(t, err)
	present, err := cachedPages(int(f.Fd()), 0, int(info.Size()))
	check(t, err)
	for _, page := range present {
		cached += int(page&1) * os.Getpagesize()
	}
	return cached
}

func readAll(t testing.TB, disk *Fs, path core.Path) {
	f, err := disk.Open(path)
	check(t, err)
	defer f.Close()
	readThrough(t, f)
}

func readPlainly(t testing.TB, path string) {
	f, err := os.Open(path)
	check(t, err)
	defer f.Close()
	readThrough(t, f)
}

func readThrough(t testing.TB, f io.ReaderAt) {
	discard := struct{ io.Writer }{io.Discard} // hides ReadFrom, which reads in small pieces
	_, err := io.CopyBuffer(discard, io.NewSectionReader(f, 0, math.MaxInt64), make([]byte, 1<<20+123))
	check(t, err)
}
