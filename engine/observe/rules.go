package observe

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// maxRulesBytes bounds the patterns that every name in a scan is tried against.
const maxRulesBytes = 64 << 10

// Rules are the ignore rules in force in a folder: those of the nearest file of
// rules, and of the ones above that. Nil has only the built-in ones.
type Rules struct {
	outer   *Rules
	file    core.Path
	stat    core.Stat
	lines   []string
	matcher *gitignore.Matcher // for this file and the outer ones
	unread  error              // why this file or an outer one could not be read
	// Fault tells the user what is wrong with this file, if anything is.
	Fault string
}

// Rulebook reads each file of rules once for each change to it.
type Rulebook struct {
	disk  core.Fs
	known map[core.Path]*Rules
}

// NewRulebook returns one that has read nothing yet.
func NewRulebook(disk core.Fs) *Rulebook { return &Rulebook{disk, map[core.Path]*Rules{}} }

// In returns the rules for a folder of the local tree.
func (b *Rulebook) In(t *tree.Trees, dir core.NodeID) (rules *Rules) {
	if !t.HasRules() {
		return nil
	}
	if local := t.Local.Get(dir); local != nil {
		rules = b.In(t, local.Parent)
	}
	for _, id := range t.RulesIn(dir) {
		rules = b.below(rules, t.LocalPath(id), t.Local.Get(id).Stat)
	}
	return rules
}

// FaultOf tells the user what is wrong with one of the local tree's files of rules, if anything is.
func (b *Rulebook) FaultOf(t *tree.Trees, id core.NodeID) string {
	rules, file := b.In(t, t.Local.Get(id).Parent), t.LocalPath(id)
	for rules.file != file {
		rules = rules.outer
	}
	return rules.Fault
}

// below adds a file's rules to those that it overrides.
func (b *Rulebook) below(outer *Rules, file core.Path, stat core.Stat) *Rules {
	if r := b.known[file]; r != nil && r.outer == outer && r.stat == stat {
		return r
	}
	r := &Rules{outer: outer, file: file, stat: stat}
	if r.lines, r.unread = b.read(file, stat); r.unread != nil {
		r.Fault = fmt.Sprintf("cannot be read (%v), so nothing else in its folder syncs; correct it or remove it", r.unread)
	}
	if outer != nil {
		r.unread = cmp.Or(r.unread, outer.unread)
	}
	if r.unread == nil {
		r.matcher = gitignore.New("")
		r.addTo(r.matcher)
		r.Fault = r.fault()
	}
	b.known[file] = r
	return r
}

// Vanished reports whether the rules could not be read only because a file of them has gone.
func (r *Rules) Vanished() bool {
	return errors.Is(r.unread, fs.ErrNotExist) || errors.Is(r.unread, core.ErrNotDir) || errors.Is(r.unread, core.ErrNotFile)
}

// retry forgets the files that could not be read, and returns them.
func (b *Rulebook) retry() (files []core.Path) {
	for file, r := range b.known {
		if r.unread != nil {
			files = append(files, file)
			delete(b.known, file)
		}
	}
	return files
}

var lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

func (b *Rulebook) read(path core.Path, stat core.Stat) ([]string, error) {
	if stat.Size > maxRulesBytes {
		return nil, errors.New("it is over 64 KiB")
	}
	file, err := b.disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.NewSectionReader(file, 0, stat.Size), unicode.BOMOverride(transform.Nop)))
	lines := lineEnd.Split(norm.NFC.String(string(text)), -1)
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return lines, err
}

func (r *Rules) addTo(matcher *gitignore.Matcher) {
	if r.outer != nil {
		r.outer.addTo(matcher)
	}
	dir, _ := r.file.Split()
	patterns := []byte(names.LowerASCII(strings.Join(r.lines, "\n")))
	for _, dir := range slices.Compact([]core.Path{dir, formerPath(dir)}) {
		matcher.AddPatternsWithSource(patterns, names.LowerASCII(string(dir)), string(r.file))
	}
}

// windowsPath finds a backslash that escapes nothing which a synced name could hold.
var windowsPath = regexp.MustCompile(`\\($|[^#!\[\] ])`)

// fault describes the file's first line that cannot do what was meant.
func (r *Rules) fault() string {
	for i, line := range r.lines {
		invalid := slices.IndexFunc(r.matcher.Errors(), func(e gitignore.PatternError) bool { return e.Source == string(r.file) && e.Line == i+1 })
		switch {
		case strings.HasPrefix(line, "#"):
		case !utf8.ValidString(line), strings.ContainsRune(line, 0), strings.HasPrefix(line, `{\rtf`):
			return fmt.Sprintf("is not plain UTF-8 text on line %d, which so matches nothing; save the file as that", i+1)
		case windowsPath.MatchString(line):
			return fmt.Sprintf(`has a \ on line %d, which so matches no path; write / between folders`, i+1)
		case invalid >= 0:
			return fmt.Sprintf("has a mistake on line %d (%s), which so matches nothing; correct it", i+1, r.matcher.Errors()[invalid].Message)
		}
	}
	return ""
}

// match returns the last of the user's rules that names a path.
func (r *Rules) match(path core.Path, dir bool) (rule Rule, ignores, found bool) {
	lower := names.LowerASCII(norm.NFC.String(string(path)))
	if dir {
		lower += "/"
	}
	match := r.matcher.MatchDetail(lower)
	if !match.Matched {
		return Rule{}, false, false
	}
	for string(r.file) != match.Source {
		r = r.outer
	}
	return Rule{Pattern: r.lines[match.Line-1], File: r.file, Line: match.Line}, match.Ignored, true
}
