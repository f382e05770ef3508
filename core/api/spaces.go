package api

import "github.com/craft-cloud/craft-cloud/core"

// SpaceKind says how a space is changed.
type SpaceKind string

// The kinds of space.
const (
	SpacePersonal SpaceKind = "personal" // one account's, by commits
	SpaceLive     SpaceKind = "live"     // a team's, by ops
)

// Spaces answers GET /spaces: the caller's own, and then the live ones by name.
type Spaces struct {
	Spaces []SpaceEntry `json:"spaces"`
}

// SpaceEntry is a space that the caller can reach.
type SpaceEntry struct {
	Name string       `json:"name"`
	ID   core.SpaceID `json:"id"`
	Root core.NodeID  `json:"root"`
	Kind SpaceKind    `json:"kind"`
	// Scope is what the caller may do there for now.
	Scope core.Scope `json:"scope"`
}

// Members answers GET /members, ordered by name.
type Members struct {
	Members []Member `json:"members"`
}

// Member is an account that belongs to a live space.
type Member struct {
	User     string     `json:"user"`
	Scope    core.Scope `json:"scope"`
	Disabled bool       `json:"disabled,omitzero"`
}

// Grant is the body of PUT /members/{user}.
type Grant struct {
	Scope core.Scope `json:"scope"`
}
