package osfs

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

var disks = flag.Bool("disks", false, "also run the tests that mount exFAT and NTFS, which need root")

func onEachDrive(t *testing.T, test func(*testing.T, fstest.Drive)) {
	if !*disks {
		t.Skip("needs root and mounts; ask for it with -disks")
	}
	for _, drive := range fstest.Drives {
		t.Run(drive.Name, func(t *testing.T) { test(t, drive) })
	}
}

func TestDisksKeepTheContract(t *testing.T) {
	onEachDrive(t, func(t *testing.T, drive fstest.Drive) {
		top := drive.Mount(t, t.TempDir())
		fstest.Fs(t, func(t *testing.T) (core.Fs, fstest.User) {
			root, err := os.MkdirTemp(top, "")
			check(t, err)
			// The agent's folder tells whether case folds, but the suite wants none.
			private := filepath.Join(root, names.Private)
			check(t, os.Mkdir(private, 0o777))
			disk, err := Open(root)
			check(t, errors.Join(err, os.Remove(private)))
			t.Cleanup(func() { disk.Close() })
			return disk, fstest.OnDisk(t, root)
		})
	})
}

func TestDisksInsideTheFolderSayWhatTheyLack(t *testing.T) {
	onEachDrive(t, func(t *testing.T, drive fstest.Drive) {
		disk, root := openTemp(t)
		drive.Mount(t, filepath.Join(root, "drive"))
		for _, name := range []string{"script", "drive/script"} {
			check(t, os.WriteFile(filepath.Join(root, name), nil, 0o755))
		}
		const both = core.LacksExec | core.LacksLastingID
		for path, want := range map[core.Path]core.Lacks{"script": 0, "drive": both, "drive/script": both} {
			stat, err := disk.Stat(path)
			check(t, err)
			if stat.Lacks != want || stat.Exec() != (path != "drive/script") {
				t.Errorf("%s is %+v", path, stat)
			}
			dir, name := path.Split()
			entries, err := disk.List(dir)
			if check(t, err); !slices.Contains(entries, core.Entry{Name: name, Stat: stat}) {
				t.Errorf("%s is %+v, but the listing is %+v", path, stat, entries)
			}
		}
	})
}

func TestDisksLandADraftOnlyOnAFreeName(t *testing.T) {
	onEachDrive(t, func(t *testing.T, drive fstest.Drive) {
		disk, root := openTemp(t)
		user := fstest.OnDisk(t, drive.Mount(t, filepath.Join(root, "drive")))
		const draft = names.Private + "/draft"
		check(t, errors.Join(user.WriteFile(draft, []byte("new")), user.WriteFile("taken", []byte("mine"))))
		if err := disk.Rename("drive/"+draft, "drive/taken"); !errors.Is(err, fs.ErrExist) {
			t.Errorf("Rename onto a file = %v", err)
		}
		check(t, disk.Rename("drive/"+draft, "drive/free"))
		for path, want := range map[core.Path]string{"taken": "mine", "free": "new"} {
			if got, err := user.ReadFile(path); string(got) != want {
				t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
			}
		}
		if _, err := user.ReadFile(draft); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("reading the draft = %v", err)
		}
	})
}
