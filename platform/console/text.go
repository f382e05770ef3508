package console

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text makes s safe to print within one line of a terminal. What could move the
// cursor, break or reorder the line, or is not UTF-8 becomes an escape such as
// \n, \x1b or \u202e. All else stays as it is, backslashes too.
func Text(s string) string {
	var safe strings.Builder
	safe.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		char := s[:size]
		if invalid := r == utf8.RuneError && size == 1; invalid || disturbsLine(r) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		safe.WriteString(char)
		s = s[size:]
	}
	return safe.String()
}

func disturbsLine(r rune) bool {
	return unicode.IsControl(r) ||
		'\u2028' <= r && r <= '\u202e' || // line and paragraph separators; bidi embeddings and overrides
		'\u2066' <= r && r <= '\u2069' // bidi isolates
}
