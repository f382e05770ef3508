package fstest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Drive is a filesystem that removable drives come with.
type Drive struct{ Name, mkfs, mount string }

// The drives that Linux can mount through FUSE.
var (
	ExFAT  = Drive{"exFAT", "mkfs.exfat", "mount.exfat-fuse"}
	NTFS   = Drive{"NTFS", "mkntfs -Qq", "ntfs-3g"}
	Drives = []Drive{ExFAT, NTFS}
)

// Mount covers dir with an empty drive until the test ends, and returns dir. It needs root.
func (d Drive) Mount(t testing.TB, dir string) string {
	t.Helper()
	run := func(command string, args ...string) string {
		t.Helper()
		words := append(strings.Fields(command), args...)
		output, err := exec.Command(words[0], words[1:]...).CombinedOutput() //nolint:noctx // the test's context has ended by the time of its clean-up
		if err != nil {
			t.Fatalf("%v: %v: %s", words, err, output)
		}
		return strings.TrimSpace(string(output))
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	image := filepath.Join(t.TempDir(), "drive.img")
	run("truncate --size 200M", image)
	device := run("losetup --find --show", image)
	t.Cleanup(func() { run("losetup --detach", device) })
	run(d.mkfs, device)
	run(d.mount, device, dir)
	t.Cleanup(func() { run("umount", dir) })
	return dir
}
