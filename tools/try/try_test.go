package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAChangeIsReportedOnceItHasCrossed(t *testing.T) {
	v1, v2 := listing{"a\n": {exists: true, size: 1}}, listing{"a\n": {exists: true, size: 2}}
	tracker := newTracker([2]machine{{name: "laptop"}, {name: "desktop"}}, listing{})
	for second, step := range []struct {
		laptop, desktop listing
		want            string
	}{
		{v1, nil, ""},
		{v1, nil, ""},
		{v1, v1, `laptop -> desktop  added    a\n (2.0 s)`},
		{v1, v1, ""},
		{v1, v2, ""},
		{v2, v2, `desktop -> laptop  changed  a\n (1.0 s)`},
		{nil, nil, `both folders       removed  a\n`},
		{v1, nil, ""},
		{nil, nil, ""},
	} {
		lines := tracker.update([2]listing{step.laptop, step.desktop}, time.Unix(int64(second), 0))
		if got := strings.Join(lines, "\n"); got != step.want {
			t.Errorf("at %d s: got %q, want %q", second, got, step.want)
		}
	}
}

func TestCleanUpKeepsOnlyTheUsersFiles(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	for _, tc := range []struct {
		path, text string
		kept       bool
	}{
		{".programs/server.log", "ours", false},
		{"laptop/.craft-cloud/root.json", "ours", false},
		{"laptop/" + greetingName, greeting, false},
		{"laptop/" + greetingName, "edited", true},
		{"desktop/art/poster.psd", "theirs", true},
		{"beside-the-folders.txt", "theirs", true},
	} {
		w, err := newWorkspace()
		if err != nil {
			t.Fatal(err)
		}
		file := filepath.Join(w.root, tc.path)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(tc.text), 0o666); err != nil {
			t.Fatal(err)
		}

		var out strings.Builder
		if err := w.cleanUp(&out); err != nil {
			t.Fatal(err)
		}
		if exists(file) != tc.kept || exists(w.root) != tc.kept || exists(w.programs) || strings.Contains(out.String(), w.root) != tc.kept {
			t.Errorf("with %q in %s, it left %v and said %q", tc.text, tc.path, look(w.root), &out)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
