package core_test

import (
	"slices"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

func TestPath(t *testing.T) {
	for _, tc := range []struct {
		path, dir core.Path
		name      string
		names     []string
	}{
		{"", "", "", nil},
		{"a", "", "a", []string{"a"}},
		{"a/b", "a", "b", []string{"a", "b"}},
		{`a/b/c\d.txt`, "a/b", `c\d.txt`, []string{"a", "b", `c\d.txt`}},
	} {
		if dir, name := tc.path.Split(); dir != tc.dir || name != tc.name {
			t.Errorf("%q splits into %q and %q", tc.path, dir, name)
		}
		if got := tc.dir.Join(tc.name); got != tc.path {
			t.Errorf("%q and %q join as %q", tc.dir, tc.name, got)
		}
		if got := tc.path.Names(); !slices.Equal(got, tc.names) {
			t.Errorf("%q has the names %q", tc.path, got)
		}
	}
}
