package osfs

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
)

func TestContract(t *testing.T) {
	fstest.Fs(t, func(t *testing.T) (core.Fs, fstest.User) {
		root := t.TempDir()
		disk, err := Open(root)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { disk.Close() })
		return disk, fstest.OnDisk(t, root)
	})
}
