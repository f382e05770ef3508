package disk

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/pages"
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

	const blocks, tail = pages.Size + 1<<20, 99
	want, memory := make([]byte, blocks+tail), make([]byte, pages.Block+blocks+tail)
	rand.Read(want)
	for _, shift := range []int{0, 7} {
		must(t, file.Truncate(0))
		if done := writeDirect(file, memory[shift:][:copy(memory[shift:], want)]); done != blocks {
			t.Fatalf("wrote %d bytes directly, want %d", done, blocks)
		}
		_, err = file.WriteAt(want[blocks:], blocks)
		must(t, err)
		for _, r := range []struct{ from, to int }{{0, blocks}, {7, len(want)}, {0, pages.Size - pages.Block + 1}, {pages.Block + 7, 1 << 20}} {
			clear(memory)
			into := memory[shift:][:r.to-r.from]
			if done := readDirect(file, into, int64(r.from)); done != len(into) || !bytes.Equal(into, want[r.from:r.to]) {
				t.Errorf("of %+v at %d in memory, %d bytes were read directly, or the wrong ones", r, shift, done)
			}
			if after := memory[shift+len(into):]; bytes.Count(after, []byte{0}) != len(after) {
				t.Errorf("reading %+v wrote past its end", r)
			}
		}
	}
}
