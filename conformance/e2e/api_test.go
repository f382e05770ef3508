//go:build linux

package e2e

import (
	"os"
	"regexp"
	"testing"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// TestAPIGuide runs the commands of docs/api.md as they are printed.
func TestAPIGuide(t *testing.T) {
	guide, err := os.ReadFile("../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	// guide FILE writes those commands to a file.
	runScripts(t, "testdata/api", map[string]command{"guide": plain(func(r *rig, args []string) {
		var commands []byte
		for _, block := range shellBlock.FindAllSubmatch(guide, -1) {
			commands = append(commands, block[1]...)
		}
		r.Check(os.WriteFile(r.MkAbs(args[0]), commands, 0o600))
	})})
}
