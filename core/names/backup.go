package names

import "strings"

// IsBackup reports whether name is like those that programs give the old copy of
// original while they save it: doc.txt~, doc.txt1 or doc.bak for doc.txt.
func IsBackup(name, original string) bool {
	stem := func(name string) string { return strings.TrimSuffix(name, extension(name)) }
	return name != original && (strings.HasPrefix(name, original) || stem(name) == stem(original))
}
