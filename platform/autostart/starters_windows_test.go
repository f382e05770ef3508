package autostart

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

func TestRunKey(t *testing.T) {
	const scratch = `Software\craft-cloud-autostart-test`
	r := runKey{scratch + "-commands", scratch + "-switches"}
	open := func(path string) registry.Key {
		key, _, err := registry.CreateKey(registry.CURRENT_USER, path, registry.ALL_ACCESS)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = errors.Join(key.Close(), registry.DeleteKey(registry.CURRENT_USER, path)) })
		return key
	}
	e := Entry{Name: "paint", Command: []string{`C:\R&D 100%\it's $5\paint.exe`, "--data-dir", `D:\my é data\`, "run"}}
	wantOn := func(on bool, err error) {
		t.Helper()
		if status, failure := r.status(e); status.On != on || status.Differs || err != nil || failure != nil {
			t.Fatalf("got %+v, %v, %v; want on to be %v", status, err, failure, on)
		}
	}
	wantOn(false, r.remove(t.Context(), e))
	commands, switches := open(r.commands), open(r.switches)
	wantOn(true, r.add(t.Context(), e))
	line, _, _ := commands.GetStringValue(e.Name)
	if words, err := windows.DecomposeCommandLine(line); !slices.Equal(words, e.Command) {
		t.Errorf("%s runs %q, %v", line, words, err)
	}
	wantOn(false, switches.SetBinaryValue(e.Name, []byte{3, 0, 0, 0}))
	wantOn(true, r.add(t.Context(), e))
	wantOn(false, r.remove(t.Context(), e))

	for path, want := range map[string]string{`C:\%PATH%\paint.exe`: "between % signs", `C:\` + strings.Repeat("a", 260): "shorter paths"} {
		if err := r.add(t.Context(), Entry{Name: e.Name, Command: []string{path}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
