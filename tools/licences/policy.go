package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/google/licensecheck"
)

// leastCoverage is how much of a file, in percent, must be known licences. The
// rest is room for a heading, but not for a paragraph of further conditions.
const leastCoverage = 90

var permissive = []string{"0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "CC0-1.0", "ISC", "MIT", "Unlicense", "Zlib"}

// exceptions are linked unchanged, so their licence asks only that we say where their source is.
var exceptions = map[string]string{
	"github.com/hashicorp/go-plugin": "MPL-2.0",
	"github.com/hashicorp/yamux":     "MPL-2.0",
}

// reviewed holds the files that the classifier cannot judge and that were read
// instead, each with the start of its SHA-256, so that a change is read too.
var reviewed = map[string]string{
	"modernc.org/libc/LICENSE-3RD-PARTY.md":   "f597097efe3d", // MIT and BSD, with musl's authors
	"modernc.org/memory/LICENSE-LOGO":         "5ae5bee3072a", // a link to a picture that is not linked
	"modernc.org/sqlite/LICENSE-3RD-PARTY.md": "f4a00ade8f40", // its MPL-2.0 is for a module that is not linked
	"modernc.org/sqlite/LICENSE-SQLITE":       "8438c9c89b84", // the public domain
}

// check names every module that the programs may not link.
func check(modules []module) error {
	var problems []error
	for _, m := range modules {
		licensed := false
		for _, name := range slices.Sorted(maps.Keys(m.texts)) {
			if licenceName.MatchString(path.Base(name)) {
				licensed = licensed || path.Dir(name) == "."
				problems = append(problems, checkFile(m, name))
			}
		}
		if !licensed {
			problems = append(problems, fmt.Errorf("%s has no licence; use another module", m.path))
		}
	}
	return errors.Join(problems...)
}

func checkFile(m module, name string) error {
	file, text := path.Join(m.path, name), m.texts[name]
	digest := fmt.Sprintf("%.6x", sha256.Sum256(text))
	if reviewed[file] == digest {
		return nil
	}
	found := licensecheck.Scan(text)
	for _, licence := range found.Match {
		if !slices.Contains(permissive, licence.ID) && exceptions[m.path] != licence.ID {
			return fmt.Errorf("%s (%s) holds %s, which is not allowed; use another module", file, digest, licence.ID)
		}
	}
	if found.Percent < leastCoverage {
		return fmt.Errorf("%s (%s) holds terms that are not known; read it, and if it is permissive add it to reviewed in tools/licences/policy.go", file, digest)
	}
	return nil
}
