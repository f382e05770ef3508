package agent

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestTheLogIsAppendedToAndRotates(t *testing.T) {
	h := Home(filepath.Join(t.TempDir(), "new"))
	line := bytes.Repeat([]byte("x"), 1<<20)
	for range logMiB + 1 {
		log, err := h.OpenLog()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := log.Write(line); err != nil || log.Close() != nil {
			t.Fatal(err)
		}
	}
	files, err := os.ReadDir(h.path(logFolder))
	if len(files) != 2 || files[1].Name() != logFile {
		t.Fatalf("got %v, %v", files, err)
	}
	for _, file := range files {
		if info, _ := file.Info(); info.Size() > logMiB<<20 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has %d bytes and mode %v", file.Name(), info.Size(), info.Mode())
		}
	}
}
