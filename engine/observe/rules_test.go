package observe

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

func rulesFrom(t *testing.T, text string) *Rules {
	t.Helper()
	disk := memfs.New(memfs.Options{})
	if err := disk.User().WriteFile(names.Rules, []byte(text)); err != nil {
		t.Fatal(err)
	}
	stat, err := disk.Stat(names.Rules)
	if err != nil {
		t.Fatal(err)
	}
	return NewRulebook(disk).below(nil, names.Rules, stat)
}

func (r *Rules) judgeFile(path core.Path) (tree.Reason, Rule) {
	dir, name := path.Split()
	return r.Judge(dir, name, core.TypeFile)
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func TestRulesActAlikeHoweverTheyAreSaved(t *testing.T) {
	const clean = "*.mp4\n# notes\n!keep.mp4\ncafé/cache/\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for form, text := range map[string]string{
		"clean":             clean,
		"no last line end":  strings.TrimSpace(clean),
		"UTF-8 with a BOM":  "\ufeff" + crlf,
		"UTF-16LE":          utf16(unicode.LittleEndian, unicode.UseBOM, crlf),
		"UTF-16BE":          utf16(unicode.BigEndian, unicode.UseBOM, crlf),
		"CRLF":              crlf,
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"spaces and tabs":   "  " + strings.ReplaceAll(clean, "\n", " \t\u00a0\n\t "),
		"capitals":          "*.MP4\n# notes\n!Keep.Mp4\nCAFé/Cache/\n",
		"decomposed accent": strings.ReplaceAll(clean, "é", "e\u0301"),
	} {
		rules := rulesFrom(t, text)
		if rules.Fault != "" {
			t.Errorf("%s: the file %s", form, rules.Fault)
		}
		for path, want := range map[core.Path]struct {
			reason tree.Reason
			line   int
		}{
			"a.mp4": {tree.Ignored, 1}, "deep/B.Mp4": {tree.Ignored, 1}, "KEEP.mp4": {tree.Known, 3},
			"Café/cache/x": {tree.Ignored, 4}, "cafe\u0301/cache/x": {tree.Ignored, 4}, "café/cache": {}, "a.mp4x": {}, "# notes": {},
		} {
			if reason, rule := rules.judgeFile(path); reason != want.reason || rule.Line != want.line {
				t.Errorf("%s: %+q is judged %d by %+v, want %+v", form, path, reason, rule, want)
			}
		}
	}
}

func TestRulesGoByAFoldersNameBeforeAClash(t *testing.T) {
	const copied = " (conflict, laptop, 2026-10-11 14-03)"
	rules := rulesFrom(t, "!*.txt\n/P/deep/*.txt\nRenders/\nQ~*/own\n")
	for path, want := range map[core.Path]tree.Reason{
		"P" + copied + "/deep/a.txt": tree.Ignored, "P~9c1e04/deep" + copied + "/a.txt": tree.Ignored, "Q~9c1e04/own": tree.Ignored,
		"P~9c1e04/deep/a.psd": tree.Known, "P~old/deep/a.txt": tree.Known, "Renders~202610/a.exr": tree.Known,
	} {
		if reason, _ := rules.judgeFile(path); reason != want {
			t.Errorf("%q is judged %d, want %d", path, reason, want)
		}
	}
}

func TestAMistakeIsNamedAndTheOtherLinesHold(t *testing.T) {
	for text, want := range map[string]string{
		"*.mp4\nrenders\\cache\n": `has a \ on line 2`,
		"*.mp4\ncache\\\n":        `has a \ on line 2`,
		"*.mp4\n\ncaf\xe9\n":      "not plain UTF-8 text on line 3",
		"*.mp4\n[[:nope:]]\n":     "mistake on line 2",
		"*.mp4\n\\#a\n\\[b\\]\n":  "",
		"# C:\\caf\xe9\n*.mp4\n":  "",
	} {
		rules := rulesFrom(t, text)
		if reason, _ := rules.judgeFile("a.mp4"); reason != tree.Ignored || !strings.Contains(rules.Fault, want) || want == "" && rules.Fault != "" {
			t.Errorf("%q judges a.mp4 %d, and its fault is %q, want %q", text, reason, rules.Fault, want)
		}
	}
}

func TestAFileThatIsNotPlainTextSaysSo(t *testing.T) {
	for _, text := range []string{"{\\rtf1\\ansi\n\\f0\\fs24 *.mp4\\\ncache}", utf16(unicode.LittleEndian, unicode.IgnoreBOM, "*.mp4\n")} {
		if fault := rulesFrom(t, text).Fault; !strings.Contains(fault, "not plain UTF-8 text on line 1") {
			t.Errorf("the fault of %q is %q", text, fault)
		}
	}
}

func TestAFileThatIsTooLargeStopsItsFolder(t *testing.T) {
	largest := strings.Repeat("#", maxRulesBytes)
	if fault := rulesFrom(t, largest).Fault; fault != "" {
		t.Errorf("a file of the largest size %s", fault)
	}
	rules := rulesFrom(t, largest+"#")
	if reason, _ := rules.judgeFile("a.mp4"); reason != tree.Unruled || !strings.Contains(rules.Fault, "over 64 KiB") {
		t.Errorf("a.mp4 is judged %d, and the fault is %q", reason, rules.Fault)
	}
	if reason, _ := rules.judgeFile(names.Rules); reason != tree.Known {
		t.Error("the file keeps its own correction from syncing")
	}
}

// A matcher that tried every way to share the path among the stars would never end.
func TestManyStarsAreNoTrap(t *testing.T) {
	rules := rulesFrom(t, strings.Repeat("*a", 100)+"*b*\n"+strings.Repeat("**/a/", 100)+"b/**\n")
	name, deep := strings.Repeat("a", 250), strings.Repeat("a/", 250)
	for path, want := range map[string]tree.Reason{name: tree.Known, name + "b": tree.Ignored, deep + "c": tree.Known, deep + "b/c": tree.Ignored} {
		if reason, _ := rules.judgeFile(core.Path(path)); reason != want {
			t.Errorf("…%s is judged %d, want %d", path[len(path)-5:], reason, want)
		}
	}
}
