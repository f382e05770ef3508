package osfs

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

const testFileSize = 96 << 20

// slack allows for pages that the kernel is busy with when it is asked to drop them.
const slack = 4 * segment

func TestBigDraftDoesNotFillTheCache(t *testing.T) {
	disk, path := withBigFile(t)
	draft, err := disk.OpenDraft("big")
	check(t, err)
	writeChunks(t, draft, testFileSize)
	if cached := cachedBytes(t, path); cached > bigFile+writeWindow+2*slack {
		t.Errorf("%d MiB cached while writing", cached>>20)
	}
	check(t, draft.Close())
	if cached := cachedBytes(t, path); cached > slack {
		t.Errorf("%d MiB cached after closing", cached>>20)
	}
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

func TestFailedWriteBehindIsNeverForgotten(t *testing.T) {
	var behind writeBehind
	const badDescriptor = -1
	if behind.wrote(badDescriptor, span{bigFile, 1}) == nil {
		t.Fatal("the failure was not reported")
	}
	good, err := os.Create(filepath.Join(t.TempDir(), "f"))
	check(t, err)
	defer good.Close()
	if behind.wrote(int(good.Fd()), span{bigFile, 1}) == nil || behind.finish(int(good.Fd())) == nil {
		t.Error("a later success hid the failure")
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
	drop(int(f.Fd()), span{})
}

func cachedBytes(t testing.TB, path string) (cached int) {
	f, err := os.Open(path)
	check(t, err)
	defer f.Close()
	info, err := f.Stat()
	check(t, err)
	mapped, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_NONE, unix.MAP_SHARED)
	check(t, err)
	pages := make([]byte, len(mapped)/os.Getpagesize()+1)
	check(t, mincore(mapped, pages))
	check(t, unix.Munmap(mapped))
	for _, page := range pages {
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
