package names

import "strings"

// DatabaseSuffixes turn the name of a SQLite database into those of its parts:
// the database itself, then its journals. A journal is meaningless, and harmful,
// beside any other version of its database.
var DatabaseSuffixes = [...]string{"", "-wal", "-journal"}

// MayBeDatabase reports whether a file of this size can be a SQLite database, which is made of pages.
func MayBeDatabase(size int64) bool { return size%512 == 0 }

// Database returns the database that a file of this name is a journal of, or else name.
func Database(name string) string {
	for _, suffix := range DatabaseSuffixes[1:] {
		if database, cut := strings.CutSuffix(name, suffix); cut && database != "" {
			return database
		}
	}
	return name
}
