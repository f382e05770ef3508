package osfs

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

func TestContract(t *testing.T) {
	fstest.Fs(t, func(t *testing.T) (core.Fs, fstest.User) {
		disk, root := openTemp(t)
		return disk, fstest.OnDisk(t, root)
	})
}

func TestContractWithPermissionsAndVolumes(t *testing.T) {
	fstest.Sandboxed(t, func() { TestContract(t) })
}

func TestContractWithoutStatx(t *testing.T) {
	fstest.Sandboxed(t, func() {
		fstest.Fs(t, func(t *testing.T) (core.Fs, fstest.User) {
			disk, root := openTemp(t)
			disk.statAt, disk.traits.UniqueIDs = fstatat, false
			return disk, fstest.OnDisk(t, root)
		})
	})
}

func TestOpenTakesOnlyAFolderOrALinkToOne(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, errors.Join(os.MkdirAll("dir/sub", 0o777), os.Symlink("dir", "link"), unix.Mkfifo("pipe", 0o666)))
	for root, want := range map[string]error{"missing": fs.ErrNotExist, "pipe": core.ErrNotDir} {
		if _, err := Open(root); !errors.Is(err, want) {
			t.Errorf("Open(%q) = %v, want %v", root, err, want)
		}
	}
	disk, err := Open("link")
	check(t, err)
	_, err = disk.Stat("sub")
	check(t, errors.Join(err, disk.Close()))
	if _, err := disk.Stat("sub"); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("Stat after Close = %v", err)
	}
}

func TestDeletedRootIsNotAnEmptyFolder(t *testing.T) {
	disk, root := openTemp(t)
	check(t, os.Remove(root))
	if entries, err := disk.List(""); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("List = %v, %v", entries, err)
	}
}

func TestPipeIsNotEvenOpened(t *testing.T) {
	disk, root := openTemp(t)
	check(t, unix.Mkfifo(filepath.Join(root, "pipe"), 0o666))
	reader, err := unix.Open(filepath.Join(root, "pipe"), unix.O_RDONLY|unix.O_NONBLOCK, 0)
	check(t, err)
	defer unix.Close(reader)
	if _, err := disk.OpenDraft("pipe"); !errors.Is(err, core.ErrNotFile) {
		t.Errorf("OpenDraft = %v", err)
	}
	// A reader is told when a writer has come and gone.
	if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(reader), Events: unix.POLLIN}}, 0); ready > 0 {
		t.Error("the pipe's reader was disturbed")
	}
}

func TestStoredIDsKeepTheirMeaning(t *testing.T) {
	if fileID(12, 0) != 12 || fileID(12, 2) != 0x3c6ef372fe94f826 {
		t.Errorf("the formula changed: %#x", fileID(12, 2))
	}
}

func TestDistantTimesDoNotWrap(t *testing.T) {
	if nanoseconds(math.MaxInt64, 999_999_999) < 9e18 || nanoseconds(math.MinInt64, 0) > -9e18 {
		t.Error("a time wrapped around")
	}
}

// No disk that every machine has folds case, so these parts are tested alone.
func TestRespelling(t *testing.T) {
	disk, root := openTemp(t)
	check(t, errors.Join(disk.Mkdir("poster"), disk.Mkdir("taken")))
	if !disk.isOtherSpelling("Poster", "poster") || disk.isOtherSpelling("poster", "Poster") {
		t.Error("only a spelling that is not listed is another spelling")
	}
	check(t, disk.respell("poster", "Poster"))
	if err := disk.respell("Poster", "taken"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("respelling onto a taken name = %v", err)
	}
	if entries, _ := os.ReadDir(root); len(entries) != 2 || entries[0].Name() != "Poster" {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestCaseFoldsIfTheAgentsFolderAnswersToCapitals(t *testing.T) {
	for name, want := range map[string]bool{names.Private: false, ".CRAFT-CLOUD": true} {
		root := t.TempDir()
		check(t, os.Mkdir(filepath.Join(root, name), 0o777))
		disk, err := Open(root)
		check(t, err)
		if disk.Traits().FoldsCase != want {
			t.Errorf("with %s, the traits are %+v", name, disk.Traits())
		}
		check(t, disk.Close())
	}
}

func openTemp(t testing.TB) (disk *Fs, root string) {
	root = t.TempDir()
	disk, err := Open(root)
	check(t, err)
	t.Cleanup(func() { disk.Close() })
	return disk, root
}

func check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func TestDraftIsNotWrittenThroughALinkThatACrashLeft(t *testing.T) {
	disk, root := openTemp(t)
	user := fstest.OnDisk(t, root)
	const path = names.Private + "/tmp/draft"
	check(t, errors.Join(user.WriteFile(path, []byte("landed")), user.HardLink(path, "poster")))
	draft, err := disk.OpenDraft(path)
	check(t, err)
	_, err = draft.WriteAt([]byte("next"), 0)
	check(t, errors.Join(err, draft.Close()))
	for path, want := range map[core.Path]string{"poster": "landed", path: "next"} {
		if got, err := user.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
}

func TestFailedVolumeFlushIsNeverForgotten(t *testing.T) {
	disk, _ := openTemp(t)
	const badDescriptor = -1
	if disk.volumeFlush.run(badDescriptor) == nil || control(disk.conn, disk.volumeFlush.run) == nil {
		t.Error("a later success hid the failure")
	}
	check(t, disk.flush([]core.Path{""}, true)) // each file is asked instead
}
