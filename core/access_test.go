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

func TestTheLesserScopeAllowsWhatBothDo(t *testing.T) {
	scopes := []Scope{ScopeRead, ScopeWrite, ScopeAdmin, "", "unknown"}
	for _, a := range scopes {
		for _, b := range scopes {
			for _, need := range scopes {
				if got, want := a.AtMost(b).Allows(need), a.Allows(need) && b.Allows(need); got != want {
					t.Errorf("the lesser of %q and %q allows %q: got %v, want %v", a, b, need, got, want)
				}
			}
		}
	}
}
