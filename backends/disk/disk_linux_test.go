package disk

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

func TestAFullDiskIsErrNoSpace(t *testing.T) {
	for errno, want := range map[unix.Errno]bool{unix.ENOSPC: true, unix.EDQUOT: true, unix.EIO: false} {
		err := markNoSpace(errors.Join(&os.PathError{Op: "write", Path: "file", Err: errno}))
		if errors.Is(err, core.ErrNoSpace) != want || !errors.Is(err, errno) {
			t.Errorf("%v becomes %v", errno, err)
		}
	}
}

// A misaligned buffer or range would fall back on the page cache without a sound.
func TestLargeTransfersAreDirect(t *testing.T) {
	file, err := os.OpenFile(filepath.Join(t.TempDir(), "pack"), os.O_RDWR|os.O_CREATE|unix.O_DIRECT, 0o600)
	if errors.Is(err, unix.EINVAL) {
		t.Skip("this file system has no direct I/O")
	}
	must(t, err)
	defer file.Close()

	const blocks, tail, offset = 5 << 20, 99, 7
	data := make([]byte, 1+blocks+tail)[1:]
	if done := writeDirect(file, data); done != blocks {
		t.Fatalf("wrote %d bytes directly, want %d", done, blocks)
	}
	_, err = file.WriteAt(data[blocks:], blocks)
	must(t, err)
	if done := readDirect(file, data[offset:], offset); done != len(data)-offset {
		t.Errorf("read %d bytes directly, want %d", done, len(data)-offset)
	}
}
