package observe

import (
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// Scope is the part of the folder that a scan looks at, as a tree of names.
// The zero value is nothing.
type Scope struct {
	below    map[string]*Scope
	deep     bool // all that is below it
	appeared bool // the latest hint for it was core.HintAppeared
	size     int  // at the top: how many names it holds
}

// maxScope bounds the hints that are kept one by one.
const maxScope = 200_000

// Add widens the scope by a hint.
func (s *Scope) Add(hint core.Hint) {
	if s.size > maxScope {
		*s = Scope{deep: true}
	}
	at := s
	for _, name := range hint.Path.Names() {
		at.deep = at.deep || names.IsRules(name) // they bear on all that is in their folder
		if at.below[name] == nil {
			if at.below == nil {
				at.below = map[string]*Scope{}
			}
			at.below[name] = &Scope{}
			s.size++
		}
		at = at.below[name]
	}
	at.deep = at.deep || hint.Kind != core.HintChanged
	at.appeared = hint.Kind == core.HintAppeared
}

// IsEmpty reports whether there is nothing to look at.
func (s *Scope) IsEmpty() bool { return !s.deep && len(s.below) == 0 }

// Appeared reports whether an entry came to path and has not been written since.
func (s *Scope) Appeared(path core.Path) bool {
	at := s.find(path)
	return at != nil && at.appeared
}

func (s *Scope) find(path core.Path) *Scope {
	for _, name := range path.Names() {
		if s = s.below[name]; s == nil {
			break
		}
	}
	return s
}

// covers reports whether a scan of the scope is sure to look at path.
func (s *Scope) covers(path core.Path) bool {
	for _, name := range path.Names() {
		if s.deep {
			return true
		}
		if s = s.below[name]; s == nil {
			return false
		}
	}
	return true
}
