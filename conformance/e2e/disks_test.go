//go:build linux

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var disks = flag.Bool("disks", false, "also run the scripts that mount filesystems, which need root")

func TestDisks(t *testing.T) {
	if !*disks {
		t.Skip("needs root and mounts; ask for it with -disks")
	}
	for _, tool := range []string{"findmnt", "losetup", "mkfs.exfat", "mkfs.ext4", "mount", "mount.exfat-fuse", "umount", "xfs_io"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Fatal(err)
		}
	}
	runScripts(t, "testdata/disks", map[string]command{
		"tmpfs": plain((*rig).tmpfs), "fill": plain((*rig).fill),
		"ext4": plain((*rig).ext4), "exfat": plain((*rig).exfat), "unplug": plain((*rig).unplug), "plug": plain((*rig).plug),
		"powercut": plain((*rig).powerCut), "quiet": plain((*rig).quiet),
	})
}

// disk is a filesystem that a script made.
type disk struct {
	dir     string
	device  string // a loop device, unless it is a tmpfs
	exfat   bool
	mounted bool
}

func tool(name string, args ...string) (string, error) {
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %v: %w: %s", name, args, err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func (r *rig) tool(name string, args ...string) string {
	output, err := tool(name, args...)
	r.Check(err)
	return output
}

func (r *rig) newDisk(dir string) *disk {
	d := &disk{dir: r.MkAbs(dir)}
	r.Check(os.MkdirAll(d.dir, 0o777))
	r.disks[dir] = d
	return d
}

// tmpfs DIR SIZE mounts a small disk.
func (r *rig) tmpfs(args []string) {
	d := r.newDisk(args[0])
	r.tool("mount", "-t", "tmpfs", "-o", "size="+args[1], "tmpfs", d.dir)
	d.mounted = true
}

// fill DIR takes all the room on a tmpfs with the file DIR/filler.
func (r *rig) fill(args []string) {
	filler, err := os.Create(filepath.Join(r.disks[args[0]].dir, "filler"))
	r.Check(err)
	defer filler.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		r.Check(err)
	}
}

// quiet MACHINE: in three seconds its agent reads and writes only a few times, as one in a loop would not.
func (r *rig) quiet(args []string) {
	calls := func() int {
		var skip, reads, writes int
		counts := r.ReadFile(fmt.Sprintf("/proc/%d/io", r.running[args[0]].Process.Pid))
		_, err := fmt.Sscanf(counts, "rchar: %d\nwchar: %d\nsyscr: %d\nsyscw: %d", &skip, &skip, &reads, &writes)
		r.Check(err)
		return reads + writes
	}
	before := calls()
	time.Sleep(3 * time.Second)
	made := calls() - before
	if r.Logf("%d reads and writes", made); made > 2000 {
		r.Fatalf("%s is in a loop", args[0])
	}
}

// ext4 DIR mounts a disk that can be unplugged or lose its power.
func (r *rig) ext4(args []string) {
	d := r.newDisk(args[0])
	image := r.MkAbs(filepath.Base(d.dir) + ".img")
	r.tool("mkfs.ext4", "-q", image, "300M")
	d.device = r.tool("losetup", "--find", "--show", image)
	r.plug(args)
	r.Check(errors.Join(os.Remove(filepath.Join(d.dir, "lost+found")), d.flush()))
}

// exfat DIR mounts a disk like a camera's card or a portable drive.
func (r *rig) exfat(args []string) {
	d := r.newDisk(args[0])
	image := r.MkAbs(filepath.Base(d.dir) + ".img")
	r.Check(errors.Join(os.WriteFile(image, nil, 0o600), os.Truncate(image, 300<<20)))
	r.tool("mkfs.exfat", image)
	d.device, d.exfat = r.tool("losetup", "--find", "--show", image), true
	r.plug(args)
}

// plug DIR mounts it again. The options stop ext4 from flushing what it was not asked to.
func (r *rig) plug(args []string) {
	d := r.disks[args[0]]
	if d.exfat {
		r.tool("mount.exfat-fuse", d.device, d.dir)
	} else {
		r.tool("mount", "-o", "noauto_da_alloc,commit=600", d.device, d.dir)
	}
	d.mounted = true
}

// unplug DIR unmounts it, as soon as nothing has a file open there.
func (r *rig) unplug(args []string) { r.await(r.disks[args[0]].unmount) }

// powercut NAME loses all that is not flushed on the disk mounted at NAME, kills
// the program that runs there, and mounts the disk again.
func (r *rig) powerCut(args []string) {
	d := r.disks[args[0]]
	// xfs_io stops whichever filesystem holds the path, which without our mount is this machine's own.
	if source := r.tool("findmnt", "-no", "SOURCE", "-M", d.dir); d.device == "" || source != d.device {
		r.Fatalf("%s is mounted from %q, not from this script's loop device %q", d.dir, source, d.device)
	}
	r.tool("xfs_io", "-x", "-c", "shutdown", d.dir)
	if r.running[args[0]] != nil {
		r.crash(args)
	}
	r.unplug(args)
	r.plug(args)
}

func (d *disk) flush() error {
	if !d.mounted {
		return nil
	}
	dir, err := os.Open(d.dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(dir.Fd())), dir.Close())
}

func (d *disk) unmount() (err error) {
	if d.mounted {
		_, err = tool("umount", d.dir)
		d.mounted = err != nil
	}
	return err
}

func (d *disk) release() error {
	err := d.unmount()
	if err == nil && d.device != "" {
		_, err = tool("losetup", "--detach", d.device)
	}
	return err
}
