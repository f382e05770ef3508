// Package names holds the rules for the names of files and folders: which are
// allowed, which may not share a folder, and what a conflict copy is called.
//
// A name is allowed only if Linux, macOS and Windows can all hold it, so that
// whatever one machine sends, every other can write.
package names

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// MaxBytes is the length of the longest name, in UTF-8.
const MaxBytes = 255

// Private is the agent's own folder inside a synced one. No node may take its name.
const Private = ".craft-cloud"

// Drafts is the folder in it where downloads are put together.
const Drafts = Private + "/tmp"

// Check returns nil if name may be a node's. An error's text reads on from the
// name, as in: "a:b" contains ':', which Windows forbids; rename it.
func Check(name string) error {
	switch {
	case name == "":
		return errors.New("is empty; give it a name")
	case len(name) > MaxBytes:
		return fmt.Errorf("is %d bytes long, and the limit is %d; shorten it", len(name), MaxBytes)
	case !utf8.ValidString(name):
		return errors.New("is not valid UTF-8; rename it")
	case name == "." || name == "..":
		return errors.New("stands for another folder in a path; choose another name")
	}
	ascii := true
	for _, r := range name {
		if isForbidden(r) {
			return forbiddenError(r)
		}
		ascii = ascii && r < utf8.RuneSelf
	}
	switch {
	case strings.HasSuffix(name, "."):
		return errors.New("ends with a dot, which Windows drops; rename it")
	case strings.HasSuffix(name, " "):
		return errors.New("ends with a space, which Windows drops; rename it")
	case isWindowsDevice(name):
		return errors.New("is the name of a device on Windows; rename it")
	case strings.EqualFold(name, Private):
		return errors.New("is reserved for Craft Cloud's own folder; rename it")
	case !ascii && !norm.NFC.IsNormalString(name):
		return errors.New("is not in the composed Unicode form (NFC), as can happen to names from a Mac; rename it by typing the name again")
	}
	return nil
}

func isForbidden(r rune) bool {
	switch r {
	case '/', '\\', '<', '>', ':', '"', '|', '?', '*':
		return true
	}
	return unicode.IsControl(r)
}

func forbiddenError(r rune) error {
	switch {
	case r == '/':
		return errors.New("contains '/', which separates folders; rename it")
	case unicode.IsControl(r):
		return fmt.Errorf("contains the control character %U; rename it", r)
	default:
		return fmt.Errorf("contains '%c', which Windows forbids; rename it", r)
	}
}

// isWindowsDevice follows Windows in ignoring case, all from the first dot on,
// and any spaces before that dot.
func isWindowsDevice(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	stem = strings.TrimRight(stem, " ")
	if len(stem) < 3 {
		return false
	}
	is := func(device string) bool { return strings.EqualFold(stem[:3], device) }
	switch rest := stem[3:]; rest {
	case "":
		return is("CON") || is("PRN") || is("AUX") || is("NUL")
	case "1", "2", "3", "4", "5", "6", "7", "8", "9", "¹", "²", "³":
		return is("COM") || is("LPT")
	default:
		return is("CON") && (strings.EqualFold(rest, "IN$") || strings.EqualFold(rest, "OUT$"))
	}
}
