package names_test

import (
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/craft-cloud/craft-cloud/core/names"
)

// The tables come with the toolchain, so an upgrade can change Fold unasked.
func TestFoldVersionPinsUnicode(t *testing.T) {
	want := map[int]string{1: "15.0.0"}[names.FoldVersion]
	for pkg, got := range map[string]string{"cases": cases.UnicodeVersion, "norm": norm.Version, "unicode": unicode.Version} {
		if got != want {
			t.Errorf("package %s has Unicode %s, but FoldVersion %d means %q: raise it, and fold stored names again",
				pkg, got, names.FoldVersion, want)
		}
	}
}

// Keys are stored, so their spelling matters as well as which names share one.
var spellingsByKey = map[string][]string{
	"poster.psd":             {"Poster.PSD"},
	"@az[`az{":               {"@AZ[`az{"},
	"strasse":                {"Straße", "STRASSE", "STRAẞE"},
	"café":                   {"CAFÉ", "cafe\u0301", "CAFE\u0301"},
	"cafe":                   {"CAFE"},
	"i":                      {"I"},
	"ı":                      {},
	"i\u0307":                {"İ"},
	"οδοσ":                   {"ΟΔΟΣ", "οδος"},
	"\u03acι":                {"\u1fb4", "α\u0345\u0301"},
	"file":                   {"ﬁle"},
	"k":                      {"\u212a"},
	"\u13a0\u13f0":           {"\uab70\u13f8", "\u13a0\u13f8"},
	"한":                      {"\u1112\u1161\u11ab"},
	"a\xff":                  {"A\xff"},
	"a\xfe":                  {"A\xfe"},
	strings.Repeat("a", 300): {strings.Repeat("A", 300)},
}

func TestFold(t *testing.T) {
	var group sync.WaitGroup
	for key, spellings := range spellingsByKey {
		group.Go(func() {
			for _, name := range append(spellings, key) {
				if got := names.Fold(name); got != key {
					t.Errorf("Fold(%+q) = %+q, want %+q", name, got, key)
				}
			}
		})
	}
	group.Wait()
}

func TestFoldMergesTheCasesOfEveryLetter(t *testing.T) {
	for r := range unicode.MaxRune + 1 {
		other := unicode.SimpleFold(r)
		if other == r {
			continue
		}
		key := names.Fold(string(r))
		if names.Fold(string(other)) != key || names.Fold(key) != key {
			t.Errorf("%U folds to %+q, and that to %+q; %U folds to %+q", r, key, names.Fold(key), other, names.Fold(string(other)))
		}
	}
}

func checkFold(t *testing.T, name string) {
	t.Helper()
	key := names.Fold(name)
	if again := names.Fold(key); again != key {
		t.Fatalf("%+q folds to %+q, and that to %+q", name, key, again)
	}
	if utf8.ValidString(key) != utf8.ValidString(name) {
		t.Fatalf("%+q folds to %+q, and only one is UTF-8", name, key)
	}
	if decomposed := norm.NFD.String(name); utf8.ValidString(name) && names.Fold(decomposed) != key {
		t.Fatalf("%+q folds to %+q, but decomposed to %+q", name, key, names.Fold(decomposed))
	}
}

func TestFoldOfAwkwardText(t *testing.T) {
	for name := range awkwardTexts(1, 5000) {
		checkFold(t, name)
	}
}

func FuzzFold(f *testing.F) {
	for name := range awkwardTexts(2, 10) {
		f.Add(name)
	}
	f.Fuzz(checkFold)
}
