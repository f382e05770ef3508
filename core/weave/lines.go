package weave

import (
	"bytes"
	"slices"
	"strings"
)

// bom belongs to a text and not to its first line, so that it stays in front of whatever is put there.
var bom = []byte("\ufeff")

func hasBOM(data []byte) bool { return bytes.HasPrefix(data, bom) }

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, bom) }

// lines keep their ends, so joining them gives the same bytes.
func lines(data []byte) []string { return slices.Collect(strings.Lines(string(withoutBOM(data)))) }

func countLines(data []byte) int {
	data = withoutBOM(data)
	count := bytes.Count(data, []byte{'\n'})
	if isOpen(data) {
		count++
	}
	return count
}

// cutLines returns the first count lines, and the rest.
func cutLines(data []byte, count int) (head, rest []byte) {
	rest = data
	for range count {
		_, rest, _ = bytes.Cut(rest, []byte{'\n'})
	}
	return data[:len(data)-len(rest)], rest
}

// isOpen reports whether the last line has no end.
func isOpen(data []byte) bool { return len(data) > 0 && data[len(data)-1] != '\n' }

// lineEnd returns the first that a text has, if any.
func lineEnd(data []byte) string {
	switch line, _, found := bytes.Cut(data, []byte{'\n'}); {
	case !found:
		return ""
	case bytes.HasSuffix(line, []byte{'\r'}):
		return "\r\n"
	}
	return "\n"
}

// linesToCompare returns the lines of a text and of its next save, equal where one may stand for the other.
func linesToCompare(data, saved []byte) (before, after []string) {
	before, after = lines(data), lines(saved)
	if len(before) == 0 || len(after) == 0 {
		return before, after
	}
	// A line that only gains its end stays itself, or two who add to the text would each write it anew.
	if last := &before[len(before)-1]; isOpen(data) && *last != after[len(after)-1] {
		*last += lineEnd(saved)
	}
	// Whoever adds or removes the BOM writes the first line, which tells a merge whom to follow.
	if hasBOM(data) != hasBOM(saved) {
		after[0] = ""
	}
	return before, after
}
