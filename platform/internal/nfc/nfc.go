// Package nfc composes the names that a disk hands back decomposed.
//
// Many Mac programs, and HFS+ itself, spell é as e and an accent. macOS finds
// the file by either spelling, so only what it reports needs changing.
package nfc

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/craft-cloud/craft-cloud/core"
)

// Listing returns disk's listing of dir with each name composed, if the disk
// finds the entry by that name too. One share may and the next may not.
func Listing(disk core.Fs, dir core.Path, listed []core.Entry) []core.Entry {
	if !slices.ContainsFunc(listed, func(e core.Entry) bool { return !norm.NFC.IsNormalString(e.Name) }) {
		return listed
	}
	taken := map[string]bool{}
	for _, entry := range listed {
		taken[entry.Name] = true
	}
	entries := slices.Clone(listed)
	for i, entry := range entries {
		if name := norm.NFC.String(entry.Name); !taken[name] {
			if _, err := disk.Stat(dir.Join(name)); err == nil {
				entries[i].Name, taken[name] = name, true
			}
		}
	}
	slices.SortFunc(entries, func(a, b core.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// Path is for hints, which name what may be gone. They come only from local
// volumes, all of which take both spellings for one name.
func Path(path core.Path) core.Path { return core.Path(norm.NFC.String(string(path))) }
