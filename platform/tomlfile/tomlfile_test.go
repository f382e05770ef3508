package tomlfile_test

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/craft-cloud/craft-cloud/platform/tomlfile"
)

type studio struct {
	Name  string `toml:"name"`
	Open  bool   `toml:"open"`
	Shelf struct {
		Path string `toml:"path"`
	} `toml:"shelf"`
}

// savedForms returns one text as different editors save it.
func savedForms(t *testing.T, text string) []string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	forms := []string{text, crlf, "\ufeff" + crlf}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		forms = append(forms, wide)
	}
	return forms
}

func TestEveryFormReadsAlike(t *testing.T) {
	for _, path := range []string{`'D:\temp\new'`, `"D:\\temp\\new"`} {
		for _, saved := range savedForms(t, "# not \"C:\\old\"\n NAME='Zoë’s 🎨'\nOpen\t=\ttrue\n[ Shelf ]\npath = "+path) {
			var got studio
			if _, err := tomlfile.Decode(saved, &got); err != nil || got.Name != "Zoë’s 🎨" || !got.Open || got.Shelf.Path != `D:\temp\new` {
				t.Errorf("%q: got %+v, %v", saved, got, err)
			}
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for line, want := range map[string]string{
		`name = “secret”`:             "curly quotes",
		`name = "secret”`:             "curly quotes",
		`name = ‘secret’`:             "curly quotes",
		"name\u00a0= 'secret'":        "no-break",
		`name = secret`:               "without quotes",
		`name = D:\secret`:            "without quotes",
		`name = "C:\Users\secret"`:    "single quotes",
		`name = "D:\temp"`:            "single quotes",
		`name = "secret\"`:            "single quotes",
		`name = "..\secret"`:          "single quotes",
		`open = True`:                 "lower case",
		`open = "yes"`:                "true or false",
		`shelf = "secret"`:            "is a table",
		`Shelf.Path = 1`:              "takes text in quotes",
		`shelf.pth = "secret"`:        "unknown key shelf.pth; the keys of [shelf] are path",
		`nme = "secret"`:              "unknown key nme; the keys are name, open, [shelf]",
		`shlf.pth = "secret"`:         "unknown key shlf.pth; the keys are name, open, [shelf]",
		`Path = "secret"`:             "unknown key Path; move Path below [shelf]",
		`open = 10,000`:               "comma in a number",
		`shelf = {Name = "secret"}`:   "move Name above",
		"name = 'secret'\ropen = 1":   "carriage return",
		"n\x00a\x00m\x00e\x00":        "PowerShell",
		`{\rtf1\ansi name = "secret"`: "plain text",
	} {
		for _, saved := range savedForms(t, "# Zoë’s\n\n"+line+"\n# end\n") {
			_, err := tomlfile.Decode(saved, new(studio))
			if err == nil || !strings.HasPrefix(err.Error(), "line 3") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%q: got %v, want line 3 and %q", saved, err, want)
			}
		}
	}
	for saved, want := range map[string]string{
		"\n# caf\xe9":            "line 2 is not UTF-8",
		"\ufeff\n# caf\xe9":      "line 2 is not UTF-8",
		"name = ''\nName = ''":   "line 2: name and Name are the same key",
		"open = true\nopen=true": "already been defined",
	} {
		if _, err := tomlfile.Decode(saved, new(studio)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", saved, err, want)
		}
	}
}

func TestLocate(t *testing.T) {
	file, err := tomlfile.Decode("name = ''\n[Shelf]\nPath = ''", new(studio))
	got := file.Locate(errors.Join(errors.New("shelf.path is empty"), errors.New("open is needed"), errors.New("name: empty")))
	if want := "line 3: shelf.path is empty\nopen is needed\nline 1: name: empty"; err != nil || got.Error() != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSetKeepsTheForm(t *testing.T) {
	const rest = " # 🎨\n[shelf]\nname = 'inner'\n"
	for before, after := range map[string]string{"# é\nName = 'old'": "# é\nName = 'new'", "name=''": "name='new'", "# none": "name = \"new\"\n# none"} {
		want := savedForms(t, after+rest)
		for i, saved := range savedForms(t, before+rest) {
			if got, err := tomlfile.Set(saved, "name", "new"); got != want[i] || err != nil {
				t.Errorf("%q: got %q, %v", saved, got, err)
			}
		}
	}
}
