package core

import "context"

// Teams keeps live spaces and their members. A missing user is ErrNotFound, and
// so is a space that is missing or not live.
type Teams interface {
	// CreateSpace adds an empty live space. A taken Name or ID is ErrExists.
	CreateSpace(ctx context.Context, space Space) error
	SpaceByName(ctx context.Context, name string) (Space, error)
	SetMerges(ctx context.Context, space SpaceID, merges string) error
	// RemoveSpace does to a live space what RemoveUser does to a personal one. It also deletes
	// its members, replicas, ops and frontiers, and clears its Name, Merges and Base.
	RemoveSpace(ctx context.Context, space SpaceID) error

	// Grant adds a member, or replaces their Scope.
	Grant(ctx context.Context, member Member) error
	// Revoke is ErrNotFound if the user is no member.
	Revoke(ctx context.Context, space SpaceID, user UserID) error
	// Members lists a space's members, ordered by User.
	Members(ctx context.Context, space SpaceID) ([]Member, error)
	// Memberships lists a user's, ordered by Space.
	Memberships(ctx context.Context, user UserID) ([]Member, error)
}

// Member is an account's right to a live space.
type Member struct {
	Space SpaceID
	User  UserID
	Scope Scope
}
