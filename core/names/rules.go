package names

import (
	"cmp"
	"strings"
)

// Rules is the file that holds a folder's ignore rules.
const Rules = ".craftignore"

// IsRules reports whether a name is [Rules], in any ASCII case, or a conflict copy of that.
// A copy counts, or else all that only its rules leave out would go up.
func IsRules(name string) bool {
	return len(name) >= len(Rules) && strings.EqualFold(name[:len(Rules)], Rules) && Unlabelled(name[len(Rules):]) == ""
}

// CompareRules orders a folder's files of rules so that each overrides those before it, and the original is last.
func CompareRules(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) }
