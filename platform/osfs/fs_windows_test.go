package osfs

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
)

const noWayBack = "Wine cannot open a read-only file to change its attributes"

var (
	onWindows = fstest.Excuses{
		"looking for a writer is in no program's way":         "the probe turns a writer away for an instant",
		"permissions are respected":                           "Chmod cannot take access away",
		"a listing that cannot describe an entry fails whole": "Chmod cannot take access away",
	}
	underWine = fstest.Excuses{
		"a path may be of any length":                   "Wine stops at Linux's 4,096 bytes",
		"a unique ID is not given again":                "Wine's IDs are inode numbers",
		"an open file stays the same if its name moves": "Wine keeps a deleted file's name until it is closed",
		"an open file is in no program's way":           "Wine cannot rename over an open file",
		"attributes are set on plain files only":        noWayBack,
	}
)

func TestContract(t *testing.T) {
	fstest.Fs(t, func(t *testing.T) (core.Fs, fstest.User) {
		if onWindows.Skip(t); fstest.UnderWine() {
			underWine.Skip(t)
		}
		disk, root := openTemp(t)
		return disk, fstest.OnDisk(t, root)
	})
}

func TestOpenTakesOnlyAFolder(t *testing.T) {
	_, root := openTemp(t, "file")
	wantError(t, second(Open(filepath.Join(root, "missing"))), fs.ErrNotExist)
	wantError(t, second(Open(filepath.Join(root, "file"))), core.ErrNotDir)
}

func TestNamesThatWindowsCannotHoldAreRefused(t *testing.T) {
	disk, _ := openTemp(t, "file", "dir/file")
	for _, path := range []core.Path{
		`dir\new`, `..\out`, "file:stream", "C:", "f*", "fil?", "<", "a|b", `"a"`, "a\tb", "\xff",
		"file.", "new ", "...", "NUL", "con", "COM1", core.Path(strings.Repeat("🎨", 128)),
	} {
		for _, err := range []error{disk.Mkdir(path), second(disk.OpenDraft(path)), disk.Rename("dir/file", path)} {
			if !errors.Is(err, fs.ErrInvalid) {
				t.Errorf("%q: %v", path, err)
			}
		}
	}
	if entries, err := disk.List(""); len(entries) != 2 {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
}

func TestAShortNameDoesNotLeadToAnotherEntry(t *testing.T) {
	disk, root := openTemp(t, "a long name/file", "photo~2.jpg")
	check(t, second(disk.Stat("PHOTO~2.JPG")), disk.Mkdir("new~1"))
	var buffer [windows.MAX_PATH]uint16
	check(t, second(windows.GetShortPathName(windows.StringToUTF16Ptr(filepath.Join(root, "a long name")), &buffer[0], windows.MAX_PATH)))
	short := core.Path(filepath.Base(windows.UTF16ToString(buffer[:])))
	if short == "a long name" {
		t.Skip("this disk makes no short names")
	}
	wantError(t, second(disk.Stat(short)), fs.ErrInvalid)
	wantError(t, disk.Remove(short.Join("file")), fs.ErrInvalid)
}

func TestAFileThatAProgramKeepsToItselfIsInUse(t *testing.T) {
	disk, root := openTemp(t, "dir/file")
	held, err := windows.CreateFile(windows.StringToUTF16Ptr(filepath.Join(root, "dir/file")),
		windows.GENERIC_READ|windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, 0, 0)
	check(t, err)
	wantError(t, second(disk.Open("dir/file")), core.ErrInUse)
	wantError(t, disk.Rename("dir/file", "moved"), core.ErrInUse)
	wantError(t, disk.Remove("dir/file"), core.ErrInUse)
	if !fstest.UnderWine() { // Wine moves the folder
		wantError(t, disk.Rename("dir", "moved"), core.ErrInUse)
	}
	check(t, second(disk.Stat("dir/file")), second(disk.List("dir")), disk.Flush([]core.Path{"dir/file"}))
	check(t, windows.CloseHandle(held), disk.Rename("dir/file", "moved"))
}

func TestAFileBeingReadMayBeWrittenMovedAndDeleted(t *testing.T) {
	disk, root := openTemp(t, "file")
	file, err := disk.Open("file")
	check(t, err)
	defer file.Close()
	t.Chdir(root)
	check(t, os.WriteFile("file", []byte("saved"), 0o666), os.Rename("file", "moved"), os.Remove("moved"))
	check(t, second(file.ReadAt(make([]byte, len("saved")), 0)))
}

func TestAPathMayPassTheClassicLimit(t *testing.T) {
	path := core.Path(strings.Repeat(strings.Repeat("d", 200)+"/", 10) + "file")
	disk, _ := openTemp(t, path)
	check(t, disk.Rename(path, path+" moved"), disk.Flush([]core.Path{path + " moved"}), disk.Remove(path+" moved"))
}

func TestTheOwnersWriteBitIsTheReadOnlyAttribute(t *testing.T) {
	disk, root := openTemp(t, "file")
	defer os.Chmod(filepath.Join(root, "file"), 0o666) //nolint:errcheck // removing the folder tells
	for _, c := range []struct{ set, want fs.FileMode }{{0o700, 0o666}, {0o577, 0o444}} {
		check(t, disk.SetAttributes("file", c.set, 1_234_567_890_123_456_789))
		if stat, err := disk.Stat("file"); stat.Perm != c.want || stat.ModTime != 1_234_567_890_123_456_700 {
			t.Errorf("after %v it is %+v, %v", c.set, stat, err)
		}
	}
	wantError(t, second(disk.OpenDraft("file")), fs.ErrPermission)
}

func TestWhatIsReadOnlyCanStillBeMovedAndRemoved(t *testing.T) {
	if fstest.UnderWine() {
		t.Skip(noWayBack)
	}
	disk, root := openTemp(t, "dir/file")
	check(t, disk.SetAttributes("dir/file", 0o444, 0), os.Chmod(filepath.Join(root, "dir"), 0o555))
	check(t, disk.Flush([]core.Path{"dir/file"}), disk.Rename("dir/file", "file"), disk.Remove("file"), disk.RemoveDir("dir"))
}

func TestAJunctionIsALink(t *testing.T) {
	if fstest.UnderWine() {
		t.Skip("Wine has no junctions")
	}
	disk, root := openTemp(t, "dir/file")
	check(t, exec.Command("cmd", "/c", "mklink", "/J", filepath.Join(root, "junction"), filepath.Join(root, "dir")).Run())
	if entries, err := disk.List(""); err != nil || entries[1].Type != core.TypeLink {
		t.Errorf("listed %+v, %v", entries, err)
	}
	wantError(t, second(disk.List("junction")), core.ErrNotDir)
	wantError(t, disk.Remove("junction/file"), core.ErrNotDir)
	check(t, disk.Remove("junction"), second(disk.Stat("dir/file")))
}

func TestRoomIsWhatWindowsSays(t *testing.T) {
	disk, root := openTemp(t)
	var free uint64
	room, err := disk.Room("")
	check(t, err, windows.GetDiskFreeSpaceEx(windows.StringToUTF16Ptr(root), &free, nil, nil))
	if uint64(room) < free/2 || uint64(room) > free*2 { // other programs are writing too
		t.Errorf("Room = %d, with %d bytes free", room, free)
	}
}

func TestOnlyReparsePointsThatLeadElsewhereAreLinks(t *testing.T) {
	for name, c := range map[string]struct {
		tag  uint32
		want core.EntryType
	}{
		"symbolic link": {0xa000000c, core.TypeLink}, "junction": {0xa0000003, core.TypeLink},
		"WSL link": {0xa000001d, core.TypeLink}, "DFS link": {0x8000000a, core.TypeLink}, "socket": {0x80000023, core.TypeSpecial},
		"placeholder": {0x9000301a, core.TypeFile}, "deduplicated": {0x80000013, core.TypeFile}, "compacted": {0x80000017, core.TypeFile},
	} {
		r := record{tag: c.tag}
		if r.entryType() != core.TypeFile {
			t.Errorf("%s: the tag counts without the attribute", name)
		}
		if r.attributes = windows.FILE_ATTRIBUTE_REPARSE_POINT; r.entryType() != c.want {
			t.Errorf("%s has type %d, want %d", name, r.entryType(), c.want)
		}
	}
}

func TestOnlyWindowsOwnLocalDisksAreTrusted(t *testing.T) {
	for v, want := range map[volume]bool{
		{format: "NTFS"}: true, {format: "ReFS"}: true,
		{format: "exFAT"}: false, {format: "FAT32"}: false, {format: "NTFS", remote: true}: false,
	} {
		lasting := v.stat(record{}).Lacks&core.LacksLastingID == 0
		if traits := v.traits(); lasting != want || traits.TrustedTimes != want || traits.UniqueIDs != want {
			t.Errorf("%+v has %+v, and lasting IDs: %t", v, traits, lasting)
		}
	}
}

func TestWideIDsDifferByEitherHalf(t *testing.T) {
	const size = 96
	data := make([]byte, 3*size)
	for i, id := range [][2]byte{{1, 1}, {1, 2}, {2, 1}} {
		r := data[i*size:]
		r[0], r[60], r[72], r[80], r[88] = size, 2, id[0], id[1], 'a'+byte(i)
	}
	binary.LittleEndian.PutUint32(data[2*size:], 0)
	got := maps.Collect(wideListing.records(data))
	if a, b, c := got["a"].id, got["b"].id, got["c"].id; len(got) != 3 || a != 0x9e3779b97f4a7c14 || a == b || a == c || b == c {
		t.Errorf("decoded %+v", got)
	}
}

func TestFarTimesSaturate(t *testing.T) {
	if early, late := fileTime(1).nanoseconds(), fileTime(math.MaxInt64).nanoseconds(); early > math.MinInt64+200 || late < math.MaxInt64-200 {
		t.Errorf("got %d and %d", early, late)
	}
}

func TestFailuresAreNamed(t *testing.T) {
	for cause, want := range map[error]error{
		windows.STATUS_DISK_FULL: core.ErrNoSpace, windows.ERROR_DISK_FULL: core.ErrNoSpace, windows.ERROR_DISK_QUOTA_EXCEEDED: core.ErrNoSpace,
		windows.ERROR_LOCK_VIOLATION: core.ErrInUse, windows.STATUS_MEDIA_WRITE_PROTECTED: fs.ErrPermission,
	} {
		wantError(t, failure("write", "file", &fs.PathError{Err: cause}), want)
	}
	if err := failure("list", "", windows.STATUS_BAD_NETWORK_PATH); errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a share that is away reads as a deletion: %v", err)
	}
}

func openTemp(t *testing.T, files ...core.Path) (*Fs, string) {
	root := t.TempDir()
	for _, path := range files {
		check(t, fstest.OnDisk(t, root).WriteFile(path, nil))
	}
	disk, err := Open(root)
	check(t, err)
	t.Cleanup(func() { disk.Close() })
	return disk, root
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func second[T any](_ T, err error) error { return err }
