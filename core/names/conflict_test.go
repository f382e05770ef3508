package names_test

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core/names"
)

var at = time.Date(2026, 10, 11, 14, 3, 59, 0, time.FixedZone("", 9*60*60))

func TestConflict(t *testing.T) {
	const label = " (conflict, laptop, 2026-10-11 14-03)"
	repeat := strings.Repeat
	for _, tc := range []struct {
		name  string
		isDir bool
		want  string
	}{
		{"poster.psd", false, "poster" + label + ".psd"},
		{"a.tar.gz", false, "a.tar" + label + ".gz"},
		{"Makefile", false, "Makefile" + label},
		{".gitignore", false, ".gitignore" + label},
		{".config.json", false, ".config" + label + ".json"},
		{"Dr. Okafor", false, "Dr. Okafor" + label},
		{"v1.2", true, "v1.2" + label},
		{"Song.LogicX", true, "Song" + label + ".LogicX"},
		{repeat("a", 251) + ".psd", false, repeat("a", 214) + label + ".psd"},
		{repeat("写", 83) + ".psd", false, repeat("写", 71) + label + ".psd"},
		{"a." + repeat("b", 253), false, "a." + repeat("b", 216) + label},
	} {
		if got := names.Conflict(tc.name, tc.isDir, "laptop", at, 1); got != tc.want {
			t.Errorf("Conflict(%q) = %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestConflictNumbersLaterAttempts(t *testing.T) {
	const want = "poster (conflict, laptop, 2026-10-11 14-03, 2).psd"
	if got := names.Conflict("poster.psd", false, "laptop", at, 2); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestConflictCleansTheDevice(t *testing.T) {
	for device, want := range map[string]string{
		"Studio's Mac.local":    "Studio's Mac.local",
		"../a\\b:c\x1b\xff":     ".._a_b_c__",
		" cafe\u0301\n":         "café",
		"":                      "unknown",
		strings.Repeat("写", 99): strings.Repeat("写", 21),
	} {
		if got := names.Conflict("a", false, device, at, 1); got != "a (conflict, "+want+", 2026-10-11 14-03)" {
			t.Errorf("device %q gives %q, want it as %q", device, got, want)
		}
	}
}

func TestUnlabelled(t *testing.T) {
	const short, long = "9c1e04", "0199c3a4e1f07b2c8d5e6f708a9c1e04-2"
	for _, name := range []string{"poster.psd", "a.tar.gz", "Makefile", ".craftignore", "v1.2", "Dr. Okafor", "Song.logicx", "a (1)", "~$doc", "a~", "a~12345", "a~9c1e04 b"} {
		for _, dir := range []bool{false, true} {
			copied := names.Conflict(name, dir, "Studio's Mac.local", at, 2)
			for _, labelled := range []string{
				name, copied, names.Conflict(copied, dir, "laptop", at, 1),
				names.Suffixed(name, dir, short), names.Suffixed(name, dir, long), names.Suffixed(copied, dir, short),
			} {
				if got := names.Unlabelled(labelled); got != name {
					t.Errorf("Unlabelled(%q) = %q, want %q", labelled, got, name)
				}
			}
		}
	}
}

func TestConflictCopiesOfRulesAreRules(t *testing.T) {
	for name, want := range map[string]bool{
		".craftignore": true, ".CraftIgnore": true, ".craftignore~9c1e04": true, names.Conflict(names.Rules, false, "laptop", at, 1): true,
		".craftignore~": false, ".craftignore.txt": false, ".craftignore (old)": false, ".craftignore~9c1e04.bak": false, ".craft": false,
	} {
		if got := names.IsRules(name); got != want {
			t.Errorf("IsRules(%q) = %t, want %t", name, got, want)
		}
	}
}

func TestIsBundle(t *testing.T) {
	for name, want := range map[string]bool{
		"Paint.app": true, "My Film.FCPBundle": true, "v1.2.scriv": true,
		"app": false, ".app": false, "Paint.apple": false, "Paint.app.old": false, "": false,
	} {
		if got := names.IsBundle(name); got != want {
			t.Errorf("IsBundle(%q) = %v", name, got)
		}
	}
}

// awkwardTexts yields runs of the pieces that the rules treat specially.
func awkwardTexts(seed uint64, count int) iter.Seq[string] {
	pieces := []string{
		"a", "E", ".", " ", ".psd", ".app", "CON", "nul.", "ß", "İ", "ς", "é", "写", "🎨", "한", "\u1161", "\uab70", "\u1fb4",
		"\u0301", "\u0323", "\u0338", "\u0345", "<", "/", "\n", "\xff",
	}
	random := rand.New(rand.NewPCG(seed, 0))
	return func(yield func(string) bool) {
		for range count {
			var text strings.Builder
			for range 1 + random.IntN(6) {
				times := []int{1, 1, 1, 2, random.IntN(100)}[random.IntN(5)]
				text.WriteString(strings.Repeat(pieces[random.IntN(len(pieces))], times))
			}
			if !yield(text.String()) {
				return
			}
		}
	}
}

func checkConflict(t *testing.T, name string, isDir bool, device string, attempt uint16) {
	t.Helper()
	if names.Check(name) != nil {
		return
	}
	copied := names.Conflict(name, isDir, device, at, int(attempt)+1)
	if err := names.Check(copied); err != nil {
		t.Fatalf("for %+q on %+q, %+q %v", name, device, copied, err)
	}
	if next := names.Conflict(name, isDir, device, at, int(attempt)+2); names.Fold(next) == names.Fold(copied) {
		t.Fatalf("two attempts both give %+q", copied)
	}
	if names.IsBundle(copied) != names.IsBundle(name) {
		t.Fatalf("only one of %+q and %+q is a bundle", name, copied)
	}
}

func TestConflictNamesAreAlwaysAllowed(t *testing.T) {
	devices := slices.Collect(awkwardTexts(3, 10_000))
	for i, name := range slices.Collect(awkwardTexts(4, len(devices))) {
		checkConflict(t, name, i%2 == 0, devices[i], uint16(i%3*499))
	}
}

func FuzzConflict(f *testing.F) {
	f.Add("poster.psd", false, "laptop", uint16(0))
	f.Add(strings.Repeat("é", 125)+".app", true, "<\u0338\xff", uint16(999))
	f.Fuzz(checkConflict)
}
