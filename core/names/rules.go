package names

import "strings"

// Rules is the file that holds a folder's ignore rules.
const Rules = ".craftignore"

// IsRules reports whether a name is [Rules], in any ASCII case.
func IsRules(name string) bool { return len(name) == len(Rules) && strings.EqualFold(name, Rules) }
