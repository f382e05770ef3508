package plugins_test

import (
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/host"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheGuidesExamplePassesTheSuite(t *testing.T) {
	guide, err := os.ReadFile("../docs/plugins.md")
	must(t, err)
	_, example, _ := strings.Cut(strings.ReplaceAll(string(guide), "\r\n", "\n"), "```go\n")
	example, _, _ = strings.Cut(example, "```")
	formatted, err := format.Source([]byte(example))
	must(t, err)
	if lines := strings.Count(string(formatted), "\n"); lines >= 100 {
		t.Errorf("the example has %d lines, want under 100", lines)
	}

	// A workspace does what the guide's replace directive does, and needs no network.
	clone, err := filepath.Abs("..")
	must(t, err)
	module := t.TempDir()
	program := filepath.Join(module, "plugin.exe")
	must(t, os.WriteFile(filepath.Join(module, "main.go"), []byte(example), 0o600))
	for _, args := range [][]string{{"mod", "init", "example.com/plugin"}, {"work", "init", ".", clone}, {"build", "-o", program}} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = module
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, output)
		}
	}

	storetest.BlobBackend(t, func(t *testing.T) core.BlobBackend {
		t.Parallel()
		blobs, err := host.OpenBlobs(t.Context(), host.Config{Command: []string{program}, Dir: t.TempDir()})
		must(t, err)
		t.Cleanup(func() { must(t, blobs.Close()) })
		return blobs
	})
}
