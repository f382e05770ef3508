package private_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/craft-cloud/craft-cloud/platform/private"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkPerm(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	if got := info.Mode().Perm(); got != want && runtime.GOOS != "windows" {
		t.Errorf("%s has permissions %v, want %v", path, got, want)
	}
}

func checkNoLitter(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v, %v; want one entry", entries, err)
	}
}

func TestWriteFileReplacesWithoutWritingToTheOldFile(t *testing.T) {
	path, old := filepath.Join(t.TempDir(), "token"), filepath.Join(t.TempDir(), "old")
	must(t, os.WriteFile(path, []byte("readable by all"), 0o644))
	must(t, os.Link(path, old))

	must(t, private.WriteFile(path, []byte("secret")))

	for file, want := range map[string]string{path: "secret", old: "readable by all"} {
		if got, err := os.ReadFile(file); err != nil || string(got) != want {
			t.Errorf("%s holds %q, %v; want %q", file, got, err, want)
		}
	}
	checkPerm(t, path, 0o600)
	checkNoLitter(t, filepath.Dir(path))
}

func TestAFailedWriteNamesTheFileAndLeavesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	if err := private.WriteFile(filepath.Join(path, "below"), nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("in a missing folder: %v", err)
	}
	must(t, os.Mkdir(path, 0o700))
	if err := private.WriteFile(path, []byte("secret")); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("onto a folder: %v", err)
	}
	checkNoLitter(t, filepath.Dir(path))
}

func TestMkdirAllClosesOnlyWhatItMakes(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Chmod(".", 0o755))
	for range 2 {
		must(t, private.MkdirAll("a/b/"))
	}
	checkPerm(t, ".", 0o755)
	checkPerm(t, "a", 0o700)
	checkPerm(t, "a/b", 0o700)
}

func TestMkdirAllRefusesAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, private.WriteFile(file, nil))
	for _, path := range []string{file, filepath.Join(file, "below")} {
		if private.MkdirAll(path) == nil {
			t.Errorf("%s was taken for a folder", path)
		}
	}
}

func TestWritingAndReadingAtOnceNeverFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "status")
	must(t, private.WriteFile(path, []byte("whole")))
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		for range 50 {
			if err := private.WriteFile(path, []byte("whole")); err != nil {
				t.Error(err)
			}
		}
	})
	for range 500 {
		if got, err := private.ReadFile(path); string(got) != "whole" {
			t.Fatalf("read %q, %v", got, err)
		}
	}
}
