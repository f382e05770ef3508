package console

import (
	"errors"
	"io"
	"runtime/debug"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAPipedPasswordIsTheFirstLine(t *testing.T) {
	longest := strings.Repeat("x", maxLineBytes)
	for input, want := range map[string]string{
		"secret":               "secret",
		"secret\n":             "secret",
		"secret\nmore\n":       "secret",
		"\ufeffsecret\r\n":     "secret",
		"  spaces count, é \n": "  spaces count, é ",
		longest + "\n":         longest,
	} {
		var prompts strings.Builder
		got, err := ReadNewPassword(strings.NewReader(input), &prompts, "Password: ")
		if err != nil || got != want || prompts.Len() > 0 {
			t.Errorf("%q gives %q, %v, with the prompts %q", input, got, err, &prompts)
		}
	}
}

func TestAMissingOrBadPasswordIsExplained(t *testing.T) {
	for in, reason := range map[io.Reader]string{
		strings.NewReader(""):                         "no password",
		strings.NewReader("\ufeff\r\nsecret\n"):       "no password",
		strings.NewReader("\xff\xfes\x00\n\x00"):      "UTF-16",
		strings.NewReader(strings.Repeat("x", 1<<20)): "longer than 4096 bytes",
		iotest.ErrReader(errors.New("broken pipe")):   "broken pipe",
	} {
		if _, err := ReadPassword(in, io.Discard, "Password: "); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

func TestConfirmAgreesOnlyToYes(t *testing.T) {
	for input, want := range map[string]bool{
		"y\n": true, "YES \r\n": true, "yes": true,
		"": false, "\n": false, "n\n": false, "yesterday\n": false, "\ny\n": false,
	} {
		var prompts strings.Builder
		got, err := Confirm(strings.NewReader(input), &prompts, "Trust it?")
		if err != nil || got != want || prompts.String() != "Trust it? [y/N] " {
			t.Errorf("%q gives %v, %v, with the prompts %q", input, got, err, &prompts)
		}
	}
}

func TestEachQuestionTakesOnlyItsOwnLine(t *testing.T) {
	in := strings.NewReader("y\nsecret\n")
	if yes, err := Confirm(in, io.Discard, "Trust it?"); err != nil || !yes {
		t.Fatalf("got %v, %v", yes, err)
	}
	if got, err := ReadPassword(in, io.Discard, "Password: "); err != nil || got != "secret" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestText(t *testing.T) {
	for _, ordinary := range []string{"", `C:\Art\"it's".psd`, "café 写真 שלום", "👩‍🎨", "9.41\u202fAM.png", "\ufffd"} {
		if got := Text(ordinary); got != ordinary {
			t.Errorf("Text(%q) = %q", ordinary, got)
		}
	}
	for text, want := range map[string]string{
		"a\r\nb\t":           `a\r\nb\t`,
		"\x1b[2J\x00\x7f":    `\x1b[2J\x00\x7f`,
		"\u009b\u2028\u2029": `\u009b\u2028\u2029`,
		"a\u202egnp.exe":     `a\u202egnp.exe`,
		"\u2066a\u2069":      `\u2066a\u2069`,
		"caf\xe9 é\xe5\x86":  `caf\xe9 é\xe5\x86`,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestVersion(t *testing.T) {
	commit := []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: "abc123"}}
	for build, want := range map[*debug.BuildInfo]string{
		{Main: debug.Module{Version: "v1.2.3"}, Settings: commit}:  "v1.2.3",
		{Main: debug.Module{Version: "(devel)"}, Settings: commit}: "abc123",
		{Main: debug.Module{Version: "(devel)"}}:                   "devel",
		nil:                                                        "devel",
	} {
		if got := versionOf(build); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	version = "v2.0.0"
	defer func() { version = "" }()
	if got := Version(); got != "v2.0.0" {
		t.Errorf("the linker's version gives %q", got)
	}
}
