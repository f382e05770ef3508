package names

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxDeviceBytes leaves most of a conflict name to the original.
const maxDeviceBytes = 64

// Conflict names the copy that keeps a device's side of a conflict:
//
//	poster (conflict, laptop, 2026-10-11 14-03).psd
//	poster (conflict, laptop, 2026-10-11 14-03, 2).psd
//
// The time is shown in its own zone. Callers count attempt up from 1 until they
// find a free name. If name passes [Check], so does the result, whatever the device.
func Conflict(name string, isDir bool, device string, at time.Time, attempt int) string {
	label := " (conflict, " + cleanDevice(device) + ", " + at.Format("2006-01-02 15-04")
	if attempt > 1 {
		label += ", " + strconv.Itoa(attempt)
	}
	return labelled(name, isDir, label+")")
}

func labelled(name string, isDir bool, label string) string {
	room := MaxBytes - len(label)
	ext := extension(name)
	if (isDir && !IsBundle(name)) || len(ext) > room-utf8.UTFMax {
		ext = ""
	}
	return shorten(strings.TrimSuffix(name, ext), room-len(ext)) + label + ext
}

// Suffixed names one of several things that would otherwise share a name, as in
// poster~9c1e04.psd. If name passes [Check], so does the result.
func Suffixed(name string, isDir bool, suffix string) string {
	return labelled(name, isDir, "~"+suffix)
}

var conflictLabel = regexp.MustCompile(` \(conflict, .+, \d{4}-\d\d-\d\d \d\d-\d\d(, \d+)?\)`)

// IsConflict reports whether a name is one that [Conflict] gives.
func IsConflict(name string) bool {
	return strings.Contains(name, " (conflict, ") && conflictLabel.MatchString(name)
}

var lastConflictLabel = regexp.MustCompile(`^(.*) \(conflict, (.+), \d{4}-\d\d-\d\d \d\d-\d\d(?:, \d+)?\)(.*)$`)

// ConflictOrigin returns the name that a conflict name was made from, unless that
// had to be shortened, and whether the given device made it.
func ConflictOrigin(name, device string) (original string, madeByDevice bool) {
	parts := lastConflictLabel.FindStringSubmatch(name)
	if parts == nil {
		return name, false
	}
	return parts[1] + parts[3], parts[2] == cleanDevice(device)
}

var labels = regexp.MustCompile(`(?:` + conflictLabel.String() + `|~[0-9a-f]{6}|~[0-9a-f]{32}-\d+)+(?P<ext>\.[^. ]*)?$`)

// Unlabelled returns a name as it was before any clash: without the labels of
// [Conflict], and without the IDs that a live space gives to [Suffixed].
func Unlabelled(name string) string {
	if !MayBeLabelled(name) {
		return name
	}
	return labels.ReplaceAllString(name, "${ext}")
}

// MayBeLabelled is a quick test that is false only if [Unlabelled] would change no name in a text.
func MayBeLabelled(text string) bool {
	return strings.Contains(text, "~") || strings.Contains(text, " (conflict, ")
}

// extension returns the last dot and what follows it. The dots that start a name
// mark no extension, and nor does the one in "Dr. Okafor".
func extension(name string) string {
	name = strings.TrimLeft(name, ".")
	dot := strings.LastIndexAny(name, ". ")
	if dot < 0 || name[dot] == ' ' {
		return ""
	}
	return name[dot:]
}

func cleanDevice(device string) string {
	device = strings.Map(func(r rune) rune {
		if isForbidden(r) || r == utf8.RuneError {
			return '_'
		}
		return r
	}, strings.TrimSpace(device))
	device = shorten(norm.NFC.String(device), maxDeviceBytes)
	return cmp.Or(strings.TrimSpace(device), "unknown")
}

// shorten cuts s to at most limit bytes, between two characters.
func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}
