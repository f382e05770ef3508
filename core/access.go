package core

import (
	"slices"
	"time"
)

// Scope is how much a token or a member may do. The zero Scope is a signed-in device's, which is above all others.
type Scope string

// The scopes. They are stored.
const (
	ScopeRead  Scope = "read"
	ScopeWrite Scope = "write"
	ScopeAdmin Scope = "admin"
)

// Allows reports whether s includes need. An unknown scope allows nothing, and nothing allows it.
func (s Scope) Allows(need Scope) bool {
	rising := []Scope{ScopeRead, ScopeWrite, ScopeAdmin, ""}
	needed := slices.Index(rising, need)
	return needed >= 0 && slices.Index(rising, s) >= needed
}

// AtMost returns the lesser of two scopes. An unknown one is the least.
func (s Scope) AtMost(limit Scope) Scope {
	if limit.Allows(s) || !s.Allows(ScopeRead) {
		return s
	}
	return limit
}

// Access is what limits a token. A store only keeps it.
// The zero Access is a signed-in device's, with all of its account's rights.
type Access struct {
	Scope   Scope
	Space   SpaceID
	Expires time.Time // zero is never
}

// KeyHash is the SHA-256 of a key's SSH wire form.
type KeyHash [32]byte

// SSHKey is a public key that signs in to an account.
type SSHKey struct {
	Hash    KeyHash
	User    UserID
	Public  []byte // the SSH wire form
	Name    string
	Created time.Time
}
