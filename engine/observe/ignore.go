package observe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// builtIn is a rule that holds unless one of the user's says otherwise.
type builtIn struct {
	pattern   string // a name, or one with a * at either end
	reason    tree.Reason
	filesOnly bool
}

var builtIns = []builtIn{
	{".ds_store", tree.Litter, true},
	{"thumbs.db", tree.Litter, true},
	{"desktop.ini", tree.Litter, true},
	{"._*", tree.Litter, true},    // where macOS keeps attributes on a disk that cannot
	{"*-shm", tree.Ignored, true}, // SQLite's index of its log, which means nothing elsewhere
	{"~$*", tree.Ignored, false},
	{".~lock.*", tree.Ignored, false},
	{"*.tmp", tree.Ignored, false},
	{"*.part", tree.Ignored, false},
}

func (b builtIn) matches(lowerName string) bool {
	if suffix, cut := strings.CutPrefix(b.pattern, "*"); cut {
		return strings.HasSuffix(lowerName, suffix)
	}
	if prefix, cut := strings.CutSuffix(b.pattern, "*"); cut {
		return strings.HasPrefix(lowerName, prefix)
	}
	return lowerName == b.pattern
}

// Rule is one pattern. A built-in one has no File.
type Rule struct {
	Pattern string    `json:"pattern"`
	File    core.Path `json:"file,omitempty"`
	Line    int       `json:"line,omitempty"`
}

// Judge says whether an entry of the folder dir is left out, and by which rule.
// Only ASCII letters fold, so that a pattern never matches more than it says.
func (r *Rules) Judge(dir core.Path, name string, kind core.EntryType) (tree.Reason, Rule) {
	if kind == core.TypeFile && names.IsRules(name) {
		return tree.Known, Rule{} // every machine needs the same rules
	}
	reason, rule := judgeBuiltIn(name, kind)
	if r == nil || reason == tree.Litter && r.unread != nil {
		return reason, rule
	}
	if r.unread != nil {
		return tree.Unruled, Rule{}
	}
	switch own, ignores, found := r.matchEitherPath(dir, name, kind == core.TypeDir); {
	case found && !ignores:
		return tree.Known, own
	case found && reason != tree.Litter:
		return tree.Ignored, own
	}
	return reason, rule
}

// matchEitherPath also tries the path that an entry had before it, or a folder above it,
// got a conflict name. Nobody chose that name, so it must not change what syncs.
func (r *Rules) matchEitherPath(dir core.Path, name string, isDir bool) (rule Rule, ignores, found bool) {
	path := dir.Join(name)
	if !names.MayBeLabelled(string(path)) {
		return r.match(path, isDir)
	}
	if rule, ignores, found = r.match(formerPath(path), isDir); found && !ignores {
		return rule, false, true
	}
	for _, dir := range slices.Compact([]core.Path{formerPath(dir), dir}) {
		// The folder syncs, so a path under which it would not is no guide to what it holds.
		if _, folderIgnored, _ := r.match(dir, true); folderIgnored && dir != "" {
			rule, ignores, found = Rule{}, false, false
		} else if rule, ignores, found = r.match(dir.Join(name), isDir); ignores {
			break
		}
	}
	return rule, ignores, found
}

func formerPath(path core.Path) (former core.Path) {
	for _, name := range path.Names() {
		former = former.Join(cmp.Or(names.Unlabelled(name), name))
	}
	return former
}

// IsLitter reports whether a file is one that a system leaves in folders by itself.
func IsLitter(name string) bool {
	reason, _ := judgeBuiltIn(name, core.TypeFile)
	return reason == tree.Litter
}

func judgeBuiltIn(name string, kind core.EntryType) (tree.Reason, Rule) {
	lower := names.LowerASCII(name)
	for _, b := range builtIns {
		if (kind == core.TypeFile || !b.filesOnly) && b.matches(lower) {
			return b.reason, Rule{Pattern: b.pattern}
		}
	}
	return tree.Known, Rule{}
}
