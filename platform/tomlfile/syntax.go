package tomlfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

const backslashAdvice = `has a backslash in double quotes, where it starts an escape; put a path in single quotes, as in 'D:\Art'`

// drivePath matches a path such as "D:\temp\new", which is valid TOML for a tab and a line break.
var drivePath = regexp.MustCompile(`^[^#'"]*"[A-Za-z]:\\[^\\]`)

// checkText finds what the decoder would misread, or would blame on something else.
func checkText(text string) error {
	for i, line := range strings.Split(text, "\n") {
		var cause string
		switch {
		case strings.Contains(line, "\x00"):
			cause = "has zero bytes, as when UTF-16 is added to a file by >> in PowerShell; save the file as UTF-8"
		case !utf8.ValidString(line):
			cause = "is not UTF-8; save the file as UTF-8"
		case strings.Contains(strings.TrimSuffix(line, "\r"), "\r"):
			cause = "has a carriage return that no line feed follows; save the file with LF or CRLF line ends"
		case strings.HasPrefix(line, `{\rtf`):
			cause = "is rich text; save the file as plain text"
		case drivePath.MatchString(line):
			cause = backslashAdvice
		default:
			continue
		}
		return fmt.Errorf("line %d %s", i+1, cause)
	}
	return nil
}

// slips are the usual reasons for a line to be refused. Each pattern stops at a comment.
var slips = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile(`^[^#]*[“”„‘’«»]`), `has curly quotes; use straight ones ("), and turn off your editor's smart quotes`},
	{regexp.MustCompile(`^[^#]*[\x{a0}\x{2000}-\x{200d}\x{202f}\x{3000}\x{feff}]`), "has a no-break or invisible space, as text pasted from a web page may; type the line anew"},
	{regexp.MustCompile(`^[^#']*"[^"]*\\`), backslashAdvice},
	{regexp.MustCompile(`^[^#=]*=\s*(True|TRUE|False|FALSE)\s*(#|$)`), "has true or false with capitals; write it in lower case"},
	{regexp.MustCompile(`^[^#=]*=\s*\d+(,\d+)+\s*(#|$)`), "has a comma in a number; write only its digits"},
	{regexp.MustCompile(`^[^#=]*=\s*([^\s"'\[{#\d+-]|[\d.]+\s*[^\s\d.#_])`), `has a value without quotes; write text as "text", and a path as 'path'`},
}

// explainSyntax quotes nothing of a line that it can explain, so it shows no secret.
func explainSyntax(text string, err error) error {
	mistake, ok := errors.AsType[toml.ParseError](err)
	if !ok || strings.Contains(mistake.Message, "already") { // a key that is set twice
		return err
	}
	before := text[:min(max(mistake.Position.Start, 0), len(text))]
	line, _, _ := strings.Cut(text[strings.LastIndex(before, "\n")+1:], "\n")
	for _, slip := range slips {
		if slip.pattern.MatchString(line) {
			return fmt.Errorf("line %d %s", strings.Count(before, "\n")+1, slip.cause)
		}
	}
	return err
}
