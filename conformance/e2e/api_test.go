//go:build linux

package e2e

import (
	"bytes"
	"os"
	"regexp"
	"testing"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// TestAPIGuide runs the render node's commands in docs/api.md as they are printed.
func TestAPIGuide(t *testing.T) {
	guide, err := os.ReadFile("../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := bytes.Cut(guide, []byte("\n## A render node"))
	section, _, _ = bytes.Cut(section, []byte("\n## "))
	// guide FILE writes those commands to a file.
	runScripts(t, "testdata/api", map[string]command{"guide": plain(func(r *rig, args []string) {
		var commands []byte
		for _, block := range shellBlock.FindAllSubmatch(section, -1) {
			commands = append(commands, block[1]...)
		}
		r.Check(os.WriteFile(r.MkAbs(args[0]), commands, 0o600))
	})})
}
