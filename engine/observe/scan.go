// Package observe looks at the disk. It reports what is there, and where it
// cannot vouch for something it says why: unknown is never reported as absent.
//
// It reads no content but ignore rules, and changes no tree. Package match decides which
// entry is which node.
package observe

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Entry is what a scan found at one name.
type Entry struct {
	Name    string
	Stat    core.Stat
	Unknown tree.Reason
	Absent  bool // there is nothing at the name
	// Listed means that Children is the whole folder, and not only the names in scope.
	Listed   bool
	Children []Entry // by name
}

// Identify returns a lasting ID for the volume mounted at a path. It may mark one that is new.
type Identify func(path core.Path, stat core.Stat, isNew bool) core.FileID

// Scan looks at the scope, and at all that is below any folder in it that the
// trees do not know. Only a root that cannot be read is an error.
func Scan(disk core.Fs, t *tree.Trees, book *Rulebook, scope *Scope, identify Identify) (Entry, error) {
	// No events come from these, and whatever vanishes may have gone into one.
	for _, id := range t.UnknownFor(tree.Unlistable) {
		scope.Add(core.Hint{Path: t.LocalPath(id)})
	}
	for _, file := range book.retry() {
		scope.Add(core.Hint{Path: file})
	}
	if scope.deep {
		clear(book.known) // some are gone, and an edit can leave a stat as it was
	}
	s := scanner{disk: disk, trees: t, book: book, top: scope, identify: identify, linked: map[core.FileID]bool{}, foldsCase: disk.Traits().FoldsCase}
	root, err := s.root()
	if err != nil || len(s.origins) == 0 {
		return root, err
	}
	// A move is only told from a new file by seeing both of its ends at once.
	for _, path := range s.origins {
		scope.Add(core.Hint{Path: path})
	}
	return s.root()
}

type scanner struct {
	disk      core.Fs
	trees     *tree.Trees
	book      *Rulebook
	top       *Scope
	identify  Identify
	foldsCase bool
	linked    map[core.FileID]bool // whose other names are in origins
	origins   []core.Path          // out of scope, but last known place of something seen
}

// spot is a folder to look into.
type spot struct {
	path  core.Path
	depth int
	node  core.NodeID // zero if the trees have none there
	scope *Scope
	rules *Rules
}

var everything = &Scope{deep: true}

func (s *scanner) root() (Entry, error) {
	root := Entry{Stat: core.Stat{Type: core.TypeDir}}
	if err := s.look(&root, spot{node: s.trees.Root, scope: s.top}); err != nil {
		return Entry{}, fmt.Errorf("read the synced folder: %w", err)
	}
	return root, nil
}

// look fills in a folder's children.
func (s *scanner) look(dir *Entry, at spot) error {
	var err error
	// Where case folds, only a listing tells how a name is spelt.
	if dir.Listed = at.scope.deep || s.foldsCase && len(at.scope.below) > 0; !dir.Listed {
		dir.Children, err = s.stat(at.path, slices.Sorted(maps.Keys(at.scope.below)))
	}
	// A hint may be a name that the disk cannot even look up.
	if dir.Listed = dir.Listed || errors.Is(err, fs.ErrInvalid); dir.Listed {
		dir.Children, err = s.list(at.path)
	}
	if err != nil {
		return err
	}
	dir.Children = slices.DeleteFunc(dir.Children, func(e Entry) bool { return e.Name == names.Private })
	at.rules = s.rulesFor(dir, at)
	for i := range dir.Children {
		if child := &dir.Children[i]; !child.Absent {
			s.examine(child, at)
		}
	}
	return nil
}

// rulesFor adds a folder's own rules to those from above.
func (s *scanner) rulesFor(dir *Entry, at spot) *Rules {
	var files []Entry
	// A change to the rules has the whole folder listed, so otherwise they are as last seen.
	if known := s.trees.RulesIn(at.node); len(known) > 0 && !dir.Listed {
		for _, id := range known {
			files = append(files, Entry{Name: s.trees.Local.Get(id).Name, Stat: s.trees.Local.Get(id).Stat})
		}
	} else {
		for _, child := range dir.Children {
			if names.IsRules(child.Name) && child.Stat.Type == core.TypeFile {
				files = append(files, child)
			}
		}
	}
	slices.SortFunc(files, func(a, b Entry) int { return names.CompareRules(a.Name, b.Name) })
	rules := at.rules
	for _, file := range files {
		rules = s.book.below(rules, at.path.Join(file.Name), file.Stat)
	}
	return rules
}

func (s *scanner) list(dir core.Path) ([]Entry, error) {
	listing, err := s.disk.List(dir)
	entries := make([]Entry, len(listing))
	for i, e := range listing {
		entries[i] = Entry{Name: e.Name, Stat: e.Stat}
	}
	return entries, err
}

func (s *scanner) stat(dir core.Path, wanted []string) ([]Entry, error) {
	entries := make([]Entry, len(wanted))
	for i, name := range wanted {
		stat, err := s.disk.Stat(dir.Join(name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		entries[i] = Entry{Name: name, Stat: stat, Absent: err != nil}
	}
	return entries, nil
}

func (s *scanner) examine(e *Entry, parent spot) {
	id, known := s.trees.LocalNamed(core.Place{Parent: parent.node, Name: e.Name})
	if e.Stat.Mount {
		e.Stat.ID = s.identify(parent.path.Join(e.Name), e.Stat, known == nil || !known.Stat.Mount)
	}
	same := known != nil && known.Stat.ID == e.Stat.ID && known.Stat.Type == e.Stat.Type
	if origin, moved := s.trees.LocalFile(e.Stat.ID); moved && !same && !s.top.deep {
		s.alsoLookAt(origin)
	}
	// A write shows in the events of only one of a file's names.
	if same && known.Stat != e.Stat && !known.Dir() && !s.top.deep && !s.linked[e.Stat.ID] {
		s.linked[e.Stat.ID] = true
		for _, link := range s.trees.HardLinks(e.Stat.ID) {
			s.alsoLookAt(link)
		}
	}

	e.Unknown = judge(e, known, parent)
	if e.Stat.Type != core.TypeDir {
		return
	}
	// Some folders that are skipped are still read, so that what moves into them is not taken for deleted.
	if e.Unknown == tree.Known || e.Unknown == tree.BadName || e.Unknown == tree.Unruled {
		at := spot{path: parent.path.Join(e.Name), depth: parent.depth + 1, node: id, scope: parent.scope.below[e.Name], rules: parent.rules}
		if parent.scope.deep || !same || known.Unknown != e.Unknown {
			at.scope = everything
		}
		if at.scope != nil && s.look(e, at) != nil {
			e.Unknown, e.Listed, e.Children = tree.Unlistable, false, nil
			return // its times are the only sign that something went into it
		}
	}
	e.Stat.ModTime, e.Stat.ChangeTime = 0, 0
}

func (s *scanner) alsoLookAt(id core.NodeID) {
	if path := s.trees.LocalPath(id); !s.top.covers(path) {
		s.origins = append(s.origins, path)
	}
}

func judge(e *Entry, known *tree.Local, in spot) tree.Reason {
	ruling, _ := in.rules.Judge(in.path, e.Name, e.Stat.Type)
	if ruling.IsIgnored() {
		return ruling
	}
	switch dir := e.Stat.Type == core.TypeDir; {
	case e.Stat.Type == core.TypeLink:
		return tree.Link
	case e.Stat.Type == core.TypeSpecial:
		return tree.Special
	case dir && known != nil && known.Stat.Mount && known.Stat.ID != e.Stat.ID:
		return tree.Unmounted
	case dir && in.depth >= core.MaxDepth:
		return tree.TooDeep
	case names.Check(e.Name) != nil:
		return tree.BadName
	case e.Stat.Size > manifest.MaxFileSize:
		return tree.TooBig
	}
	return ruling
}
