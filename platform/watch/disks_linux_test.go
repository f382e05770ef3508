package watch

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
)

var disks = flag.Bool("disks", false, "also run the tests that mount exFAT and NTFS, which need root")

func TestDisksKeepTheContract(t *testing.T) {
	if !*disks {
		t.Skip("needs root and mounts; ask for it with -disks")
	}
	for _, drive := range fstest.Drives {
		t.Run(drive.Name, func(t *testing.T) {
			top := drive.Mount(t, t.TempDir())
			fstest.Watcher(t, func(t *testing.T) (func() (core.Watcher, error), fstest.User) {
				root, err := os.MkdirTemp(top, "")
				check(t, err)
				return func() (core.Watcher, error) { return New(root) }, fstest.OnDisk(t, root)
			})
		})
	}
}

// Mounted from a file, ntfs-3g does not say what it is, and so may be a share.
func TestDisksThatMayBeSharesAreRefused(t *testing.T) {
	if !*disks {
		t.Skip("needs root and mounts; ask for it with -disks")
	}
	makeFolders(t, "root/share")
	w := start(t, "root")
	check(t, exec.Command("truncate", "--size", "10M", "image").Run(), exec.Command("mkntfs", "-FQq", "image").Run())
	check(t, exec.Command("ntfs-3g", "image", "root/share").Run())
	defer func() { check(t, exec.Command("umount", "root/share").Run()) }()
	wantFailure(t, w, errShare.Error())
	for _, root := range []string{"root", "root/share"} {
		if _, err := New(root); !errors.Is(err, errShare) {
			t.Errorf("New(%q) = %v", root, err)
		}
	}
}
