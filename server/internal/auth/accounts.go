// Package auth makes accounts, signs devices in by password or SSH key, makes tokens
// for scripts, and recognises both. It also decides who may enter which space.
//
// Only hashes of passwords and tokens are stored. What the caller got wrong comes
// back as an *api.Error.
package auth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

const (
	minPasswordBytes = 8
	maxPasswordBytes = 1024
)

var usernamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// Accounts is safe for concurrent use.
type Accounts struct {
	meta    core.MetaStore
	cost    Cost
	limits  config.Limits
	hashing *semaphore.Weighted
}

// New returns the accounts in meta. New passwords are hashed at the given cost.
func New(meta core.MetaStore, cost Cost) *Accounts {
	a := &Accounts{meta: meta, cost: cost}
	a.Limit(config.DefaultLimits())
	return a
}

// Limit replaces the default limits on signing in. Call it before any other use.
func (a *Accounts) Limit(limits config.Limits) {
	a.limits, a.hashing = limits, semaphore.NewWeighted(limits.PasswordChecks)
}

// Username returns a name as it is stored, or says why no account can have it.
func Username(typed string) (string, error) {
	if !usernamePattern.MatchString(typed) {
		return "", api.Errorf(api.CodeInvalid,
			"%.80q cannot be a username: use 1 to 64 ASCII letters, digits and . _ - @, starting with a letter or digit", typed)
	}
	return strings.ToLower(typed), nil
}

// CheckPassword says why a password cannot be set, if it cannot.
func CheckPassword(password string) error {
	if len(password) < minPasswordBytes || len(password) > maxPasswordBytes {
		return api.Errorf(api.CodeInvalid, "a password must be %d to %d bytes long, and this one has %d",
			minPasswordBytes, maxPasswordBytes, len(password))
	}
	if !utf8.ValidString(password) {
		return api.Errorf(api.CodeInvalid, "the password is not UTF-8, so no agent could send it; check the encoding of your terminal or file")
	}
	return nil
}

// AddUser makes an account with an empty space.
func (a *Accounts) AddUser(ctx context.Context, name, password string, admin bool) (core.User, error) {
	name, err := Username(name)
	if err != nil {
		return core.User{}, err
	}
	if err := CheckPassword(password); err != nil {
		return core.User{}, err
	}
	space := emptySpace()
	user := core.User{
		ID:           core.NewID[core.UserID](),
		Name:         name,
		PasswordHash: hashPassword(password, a.cost).String(),
		Admin:        admin,
		Space:        space.ID,
		Created:      time.Now(),
	}
	if err := a.meta.CreateUser(ctx, user, space); errors.Is(err, core.ErrExists) {
		return core.User{}, api.Errorf(api.CodeUsernameTaken, "there is already a user named %s; choose another name", name)
	} else if err != nil {
		return core.User{}, fmt.Errorf("add user %s: %w", name, err)
	}
	return user, nil
}

// SetPassword replaces a user's password. Their devices stay signed in.
func (a *Accounts) SetPassword(ctx context.Context, user core.UserID, password string) error {
	if err := CheckPassword(password); err != nil {
		return err
	}
	return a.meta.SetPasswordHash(ctx, user, hashPassword(password, a.cost).String())
}

// ChangePassword is [Accounts.SetPassword] for a user who knows their current one.
// A wrong one counts as a failed sign-in, but is forbidden and not unauthorized:
// the device's token is still good.
func (a *Accounts) ChangePassword(ctx context.Context, user core.User, change api.PasswordChange, from netip.Addr) error {
	if change.Current == "" {
		return api.Errorf(api.CodeInvalid, "changing a password needs current_password and new_password")
	}
	if err := CheckPassword(change.New); err != nil {
		return err
	}
	if err := a.awaitHashing(ctx); err != nil {
		return err
	}
	defer a.hashing.Release(1)
	ctx = core.WithoutTurns(ctx) // Everybody's sign-ins wait for the hashing.
	_, err := a.checkCredentials(ctx, user.Name, change.Current, from)
	if api.CodeOf(err) == api.CodeUnauthorized {
		return api.Errorf(api.CodeForbidden, "the current password is wrong")
	} else if err != nil {
		return err
	}
	return a.SetPassword(ctx, user.ID, change.New)
}

// KnownName returns the account that a typed name is, or nothing: what names no account may be a password.
func (a *Accounts) KnownName(ctx context.Context, typed string) string {
	name, err := Username(typed)
	if err != nil {
		return ""
	}
	user, _ := a.meta.UserByName(ctx, name)
	return user.Name
}
