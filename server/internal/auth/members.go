package auth

import (
	"context"
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// Members lists a live space's members by name.
func (a *Accounts) Members(ctx context.Context, space core.SpaceID) ([]api.Member, error) {
	members, err := a.meta.Members(ctx, space)
	if err != nil {
		return nil, err
	}
	scopes := map[core.UserID]core.Scope{}
	for _, member := range members {
		scopes[member.User] = member.Scope
	}
	users, err := a.meta.Users(ctx)
	named := []api.Member{}
	for _, user := range users {
		if scope, ok := scopes[user.ID]; ok {
			named = append(named, api.Member{User: user.Name, Scope: scope, Disabled: user.Disabled})
		}
	}
	return named, err
}

// Grant makes a user a member of a live space, or replaces their scope.
func (a *Accounts) Grant(ctx context.Context, space core.Space, user core.User, scope core.Scope) error {
	if !core.ScopeAdmin.Allows(scope) {
		return api.Errorf(api.CodeInvalid, "a member's scope is read, write or admin, not %.40q", scope)
	}
	err := a.meta.Grant(ctx, core.Member{Space: space.ID, User: user.ID, Scope: scope})
	if errors.Is(err, core.ErrNotFound) {
		return api.Errorf(api.CodeNotFound, "the space %s or the user %s has just been removed", space.Name, user.Name)
	}
	return err
}

// Revoke ends a membership. What the user wrote stays.
func (a *Accounts) Revoke(ctx context.Context, space core.Space, user core.User) error {
	err := a.meta.Revoke(ctx, space.ID, user.ID)
	if errors.Is(err, core.ErrNotFound) {
		return api.Errorf(api.CodeNotFound, "%s is no member of %s", user.Name, space.Name)
	}
	return err
}
