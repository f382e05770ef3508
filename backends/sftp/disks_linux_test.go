package sftp

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/backends/sftp/sftptest"
	"github.com/craft-cloud/craft-cloud/core"
)

var disks = flag.Bool("disks", false, "also run the tests that mount filesystems, which need root")

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v: %s", name, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func needDisks(t *testing.T) {
	if !*disks {
		t.Skip("needs root and mounts; ask for it with -disks")
	}
}

func TestDisksFull(t *testing.T) {
	needDisks(t)
	dir := t.TempDir()
	run(t, "mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", dir)
	t.Cleanup(func() { run(t, "umount", "--lazy", dir) })
	options := with(sftptest.Options(t), "path", dir)
	backend, data := mustOpen(t, options), noise(3<<20)
	must(t, backend.Put(t.Context(), someKey, data))

	wantError(t, backend.Put(t.Context(), "more", data), core.ErrNoSpace)
	wantError(t, backend.Get(t.Context(), "more", 0, nil), core.ErrNotFound)
	if left := tempFiles(t, dir); len(left) > 0 {
		t.Errorf("the refused put left %q", left)
	}
	wantObject(t, mustOpen(t, options), data)
	must(t, backend.Delete(t.Context(), someKey))
	must(t, backend.Put(t.Context(), "more", data))
}

// Only "all" keeps a put across a power cut; the others show that the cut bites.
func TestDisksPowerCut(t *testing.T) {
	needDisks(t)
	for _, flush := range []string{"all", "files", "none"} {
		t.Run(flush, func(t *testing.T) {
			dir, image := t.TempDir(), filepath.Join(t.TempDir(), "image")
			run(t, "mkfs.ext4", "-q", image, "64M")
			device := run(t, "losetup", "--find", "--show", image)
			t.Cleanup(func() { run(t, "losetup", "--detach", device) })
			run(t, "mount", "-o", "noauto_da_alloc,commit=600", device, dir)
			t.Cleanup(func() { run(t, "umount", dir) })

			data := noise(1 << 20)
			if !t.Run("put", func(t *testing.T) {
				backend := mustOpen(t, with(sftptest.Options(t), "path", dir, "flush", flush))
				must(t, backend.Put(t.Context(), someKey, data))
				// The command stops whichever filesystem holds the path, so be sure that it is ours.
				if source := run(t, "findmnt", "-no", "SOURCE", "-M", dir); source != device {
					t.Fatalf("%s is mounted from %q, not %s", dir, source, device)
				}
				run(t, "xfs_io", "-x", "-c", "shutdown", dir)
			}) {
				return
			}
			eventually(t, "sshd has let go of the disk", func() bool { return exec.Command("umount", dir).Run() == nil })
			run(t, "mount", device, dir)
			got, _ := os.ReadFile(filepath.Join(dir, string(someKey)))
			if kept := string(got) == string(data); kept != (flush == "all") {
				t.Errorf("the object was kept: %v", kept)
			}
		})
	}
}
