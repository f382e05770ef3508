package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

const defaultTokenName = "token"

// IsToken tells a credential for scripts from a signed-in device.
func IsToken(device core.Device) bool { return device.Access.Scope != "" }

func expired(device core.Device, now time.Time) bool {
	return !device.Access.Expires.IsZero() && !device.Access.Expires.After(now)
}

// CreateToken makes a credential that reaches one space, and not the account.
// Calls for one user that overlap can each pass the bound on tokens by one.
func (a *Accounts) CreateToken(ctx context.Context, user core.User, request api.TokenRequest) (api.NewToken, error) {
	name, now := cmp.Or(request.Name, defaultTokenName), time.Now().UTC().Truncate(time.Microsecond)
	access, err := accessFor(request, now)
	if err := cmp.Or(err, checkName("a token's name", name)); err != nil {
		return api.NewToken{}, err
	}
	space, granted, err := a.findSpace(ctx, user, request.Space)
	if err != nil {
		return api.NewToken{}, err
	}
	if !granted.Allows(access.Scope) {
		return api.NewToken{}, OnlyReads(space)
	}
	access.Space = space.ID
	if err := a.makeRoomForToken(ctx, user.ID); err != nil {
		return api.NewToken{}, err
	}
	device, secret := newDevice(user.ID, name, now)
	device.Access = access
	if err := a.meta.CreateDevice(ctx, device); err != nil {
		return api.NewToken{}, fmt.Errorf("add a token: %w", err)
	}
	return api.NewToken{Token: describeToken(device, user, space), Secret: secret}, nil
}

func accessFor(request api.TokenRequest, now time.Time) (core.Access, error) {
	if request.Scope != core.ScopeRead && request.Scope != core.ScopeWrite {
		return core.Access{}, api.Errorf(api.CodeInvalid, "a token's scope is read or write, not %.40q", request.Scope)
	}
	access := core.Access{Scope: request.Scope}
	switch seconds := request.ExpiresIn; {
	case request.NeverExpires && seconds != nil:
		return core.Access{}, api.Errorf(api.CodeInvalid, "never_expires contradicts expires_in; send one")
	case request.NeverExpires:
	case seconds == nil:
		access.Expires = now.Add(api.DefaultTokenLife)
	case *seconds < 1 || *seconds > int64(api.MaxTokenLife/time.Second):
		return core.Access{}, api.Errorf(api.CodeInvalid, "a token that expires lasts from one second to %d days", api.MaxTokenLife/(24*time.Hour))
	default:
		access.Expires = now.Add(time.Duration(*seconds) * time.Second)
	}
	return access, nil
}

// makeRoomForToken drops those that have expired, which were listed until now.
func (a *Accounts) makeRoomForToken(ctx context.Context, user core.UserID) error {
	tokens, err := a.tokens(ctx, user)
	if err != nil {
		return err
	}
	live := 0
	for _, token := range tokens {
		if !expired(token, time.Now()) {
			live++
		} else if err := a.revoke(ctx, token.ID); err != nil {
			return err
		}
	}
	if live >= api.MaxTokens {
		return api.Errorf(api.CodeConflict, "an account may have %d tokens, and yours has; revoke one first", api.MaxTokens)
	}
	return nil
}

// Tokens lists a user's tokens, oldest first.
func (a *Accounts) Tokens(ctx context.Context, user core.User) ([]api.Token, error) {
	devices, err := a.tokens(ctx, user.ID)
	tokens := make([]api.Token, len(devices))
	for i, device := range devices {
		space, err := a.meta.Space(ctx, device.Access.Space)
		if err != nil {
			return nil, err
		}
		tokens[i] = describeToken(device, user, space)
	}
	return tokens, err
}

func (a *Accounts) tokens(ctx context.Context, user core.UserID) ([]core.Device, error) {
	devices, err := a.meta.Devices(ctx, user)
	return slices.DeleteFunc(devices, func(device core.Device) bool { return !IsToken(device) }), err
}

// Devices lists a user's signed-in devices, oldest first. Tokens are not among them.
func (a *Accounts) Devices(ctx context.Context, user core.User) ([]core.Device, error) {
	devices, err := a.meta.Devices(ctx, user.ID)
	return slices.DeleteFunc(devices, IsToken), err
}

// RevokeToken ends one of a user's tokens.
func (a *Accounts) RevokeToken(ctx context.Context, user core.UserID, id core.DeviceID) error {
	tokens, err := a.tokens(ctx, user)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(tokens, func(token core.Device) bool { return token.ID == id }) {
		return api.Errorf(api.CodeNotFound, "you have no token %s", id)
	}
	return a.revoke(ctx, id)
}

// revoke does not mind that someone else was first.
func (a *Accounts) revoke(ctx context.Context, id core.DeviceID) error {
	if err := a.meta.RevokeDevice(ctx, id, time.Now()); !errors.Is(err, core.ErrNotFound) {
		return err
	}
	return nil
}

func describeToken(device core.Device, owner core.User, space core.Space) api.Token {
	if space.ID == owner.Space {
		space.Name = api.OwnSpace
	}
	return api.Token{
		ID: device.ID, Name: device.Name, Scope: device.Access.Scope, Space: space.Name,
		Created: device.Created, LastUsed: device.LastUsed, Expires: device.Access.Expires, Expired: expired(device, time.Now()),
	}
}

// Withdraw revokes all of a user's tokens and removes all their keys, and says how many.
func (a *Accounts) Withdraw(ctx context.Context, user core.UserID) (tokens, keys int, err error) {
	allTokens, err := a.tokens(ctx, user)
	if err != nil {
		return 0, 0, err
	}
	allKeys, err := a.meta.Keys(ctx, user)
	for _, token := range allTokens {
		err = errors.Join(err, a.revoke(ctx, token.ID))
	}
	for _, key := range allKeys {
		err = errors.Join(err, a.removeKey(ctx, key))
	}
	return len(allTokens), len(allKeys), err
}
