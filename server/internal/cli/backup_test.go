package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLiesWithin(t *testing.T) {
	root := t.TempDir()
	data, link := filepath.Join(root, "data"), filepath.Join(root, "link")
	if err := os.MkdirAll(filepath.Join(data, "chunks"), 0o700); err != nil {
		t.Fatal(err)
	}
	cases := map[string]bool{data: true, filepath.Join(data, "new", "backup"): true, data + "-backup": false, root: false}
	if os.Symlink(filepath.Join(data, "chunks"), link) == nil {
		cases[filepath.Join(link, "backup")] = true
	}
	for path, want := range cases {
		if liesWithin(path, data) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
