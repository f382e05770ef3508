package observe

import (
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// The names that are ignored by default, in lower case.
var (
	litterNames     = []string{".ds_store", "thumbs.db", "desktop.ini"}
	ignoredPrefixes = []string{"~$", ".~lock."}
	ignoredSuffixes = []string{".tmp", ".part"}
)

// appleDoublePrefix marks where macOS keeps a file's attributes on a disk that cannot.
const appleDoublePrefix = "._"

// sharedMemorySuffix marks SQLite's index of its log, which means nothing on another machine.
const sharedMemorySuffix = "-shm"

// Ignores says whether an entry is left out on purpose. Only ASCII letters fold,
// so that a pattern never matches more than it says.
func Ignores(name string, kind core.EntryType) tree.Reason {
	lower := strings.Map(lowerASCII, name)
	switch file := kind == core.TypeFile; {
	case file && (slices.Contains(litterNames, lower) || strings.HasPrefix(name, appleDoublePrefix)):
		return tree.Litter
	case file && strings.HasSuffix(lower, sharedMemorySuffix),
		slices.ContainsFunc(ignoredPrefixes, func(p string) bool { return strings.HasPrefix(lower, p) }),
		slices.ContainsFunc(ignoredSuffixes, func(s string) bool { return strings.HasSuffix(lower, s) }):
		return tree.Ignored
	}
	return tree.Known
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
