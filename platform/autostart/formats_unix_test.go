//go:build !windows

package autostart

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

const awkward = "/R&D <1>/100%u $HOME \"it's\" `a\\b`"

func TestPathsStayText(t *testing.T) {
	for _, test := range []struct{ program, unit, desktop string }{
		{"/my apps/paint",
			`ExecStart="/my apps/paint" "/R&D <1>/100%%u $$HOME \"it's\" ` + "`a\\\\b`\"",
			`Exec="/my apps/paint" "/R&D <1>/100%%u \\$HOME \\"it's\\" ` + "\\\\`a\\\\\\\\b\\\\`\""},
		{"/5%/paint",
			`ExecStart="/bin/sh" "-c" "exec \"$$0\" \"$$@\"" "/5%%/paint" `,
			`Exec="/bin/sh" "-c" "exec \\"\\$0\\" \\"\\$@\\"" "/5%%/paint" `},
	} {
		e := Entry{Name: "paint", Command: []string{test.program, awkward}}
		for text, want := range map[string]string{systemd{}.unit(e).text: test.unit, xdg{}.file(e).text: test.desktop} {
			if !strings.Contains(text, "\n"+want) {
				t.Errorf("got\n%swant\n%s", text, want)
			}
		}
	}
}

func TestLaunchd(t *testing.T) {
	l, e := launchd{t.TempDir() + "/LaunchAgents"}, Entry{Name: "paint", Command: []string{awkward, "run"}}
	if err := l.add(t.Context(), e); err != nil {
		t.Fatal(err)
	}
	status, saved, err := l.file(e).status()
	if !status.On || status.Differs || err != nil {
		t.Fatalf("got %+v, %v", status, err)
	}
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal([]byte(saved), &plist); err != nil || !slices.Equal(plist.Arguments, e.Command) {
		t.Errorf("it runs %q, %v", plist.Arguments, err)
	}
	err = l.remove(t.Context(), e)
	if status, _ := l.status(e); status.On || err != nil {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestALineBreakCannotAddADirective(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", "")
	_, err := Entry{Name: "paint", Command: []string{"/paint", "a\nRestart=always"}}.Enable(t.Context())
	if err == nil || !strings.Contains(err.Error(), "control character") {
		t.Errorf("got %v", err)
	}
}
