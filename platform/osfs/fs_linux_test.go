package osfs

import "testing"

func openTemp(t testing.TB) (disk *Fs, root string) {
	root = t.TempDir()
	disk, err := Open(root)
	check(t, err)
	t.Cleanup(func() { disk.Close() })
	return disk, root
}

func check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}
