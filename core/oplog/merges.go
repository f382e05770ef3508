package oplog

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core/names"
)

// DefaultMerges are the files that a new space merges: prose and source code. Merging
// lines could break a drawing, a scene or a project file, although those are text too.
var DefaultMerges = Merges(strings.Fields(`
	*.txt *.md *.markdown *.rst *.adoc *.org *.tex *.fountain *.srt
	*.c *.h *.cc *.cpp *.hpp *.cs *.go *.java *.kt *.swift *.rs *.py *.rb *.php *.pl *.lua *.gd
	*.js *.jsx *.mjs *.ts *.tsx *.css *.scss *.sql *.sh *.bat *.ps1
	*.glsl *.hlsl *.wgsl *.frag *.vert *.shader *.osl *.vex *.mel
	.craftignore .gitignore readme makefile`))

// Merges are patterns for the names of files, as path.Match takes them. Case does not matter.
type Merges []string

const maxMerges = 1000

// Check refuses a pattern that could match no name.
func (m Merges) Check() error {
	if len(m) > maxMerges {
		return fmt.Errorf("a space has at most %d patterns", maxMerges)
	}
	for _, pattern := range m {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.ContainsAny(pattern, "/\r\n") {
			return fmt.Errorf("%q is not a pattern for a file's name, such as *.md", pattern)
		}
	}
	return nil
}

// Match reports whether a file of that name is merged, if it is text.
func (m Merges) Match(name string) bool {
	name = names.Fold(name)
	return slices.ContainsFunc(m, func(pattern string) bool {
		matched, _ := path.Match(names.Fold(pattern), name) // Check has passed
		return matched
	})
}
