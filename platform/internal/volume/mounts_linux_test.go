package volume

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestMountTableIsParsed(t *testing.T) {
	got := parseMounts(`32 1 8:1 / / rw shared:1 master:2 - ext4 /dev/sda1 rw
50 32 0:44 / /media/my\040work rw - fuse.sshfs nas:/work rw
`)
	want := []Mount{{unix.Mkdev(8, 1), "/", Kind{}}, {unix.Mkdev(0, 44), "/media/my work", Named("fuse.sshfs")}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
