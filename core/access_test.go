package core

import (
	"slices"
	"testing"
)

func TestAScopeAllowsOnlyItselfAndLesserOnes(t *testing.T) {
	allowed := map[Scope][]Scope{
		ScopeRead:  {ScopeRead},
		ScopeWrite: {ScopeRead, ScopeWrite},
		ScopeAdmin: {ScopeRead, ScopeWrite, ScopeAdmin},
		"":         {ScopeRead, ScopeWrite, ScopeAdmin, ""},
		"unknown":  nil,
	}
	for scope, needs := range allowed {
		for need := range allowed {
			if got, want := scope.Allows(need), slices.Contains(needs, need); got != want {
				t.Errorf("%q allows %q: got %v, want %v", scope, need, got, want)
			}
		}
	}
}
