package names

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// FoldVersion rises whenever [Fold] may give another answer, as it does with a
// new version of Unicode. Whoever stores folded names stores this beside them.
const FoldVersion = 1

// caseFolder holds no state, so goroutines can share it.
var caseFolder = cases.Fold()

// Fold returns a key that is equal for names that may not share a folder: those
// that differ only by full Unicode case folding or by how accents are composed.
//
// Folding a key changes nothing. A name that is not UTF-8 has only its ASCII
// letters folded, so it never shares a key with one that is.
func Fold(name string) string {
	ascii, upper := true, false
	for i := range len(name) {
		ascii = ascii && name[i] < utf8.RuneSelf
		upper = upper || isUpperASCII(name[i])
	}
	switch {
	case !ascii && utf8.ValidString(name):
		folded := caseFolder.String(norm.NFD.String(name))
		return norm.NFC.String(strings.Map(upperCherokee, folded))
	case upper:
		return LowerASCII(name)
	default:
		return name
	}
}

// upperCherokee mends package cases, which swaps Cherokee's two cases where
// Unicode folds both to the capitals.
func upperCherokee(r rune) rune {
	if unicode.Is(unicode.Cherokee, r) {
		return unicode.ToUpper(r)
	}
	return r
}

func isUpperASCII(c byte) bool { return 'A' <= c && c <= 'Z' }

// LowerASCII keeps all other bytes, even invalid ones, which strings.ToLower would replace.
func LowerASCII(s string) string {
	lower := append(make([]byte, 0, MaxBytes), s...)
	for i, c := range lower {
		if isUpperASCII(c) {
			lower[i] = c + ('a' - 'A')
		}
	}
	return string(lower)
}

// IsWithin reports whether a path is dir or is below it, whatever their case.
func IsWithin[Path ~string](path, dir Path) bool {
	return dir == "" || strings.HasPrefix(Fold(string(path))+"/", Fold(string(dir))+"/")
}
