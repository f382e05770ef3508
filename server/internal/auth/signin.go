package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	// Each hash holds its whole memory cost, so few run at once and the queue is short.
	hashingWait = 2 * time.Second

	maxNameBytes = 255

	// TokenPrefix lets people and secret scanners recognise a token.
	TokenPrefix = "cc1_"
	tokenSize   = 32
)

// SignIn checks a password and makes a device. An unknown user gets the same answer
// as a wrong password, after the same work.
func (a *Accounts) SignIn(ctx context.Context, request api.LoginRequest, from netip.Addr) (api.LoginResponse, error) {
	if err := checkRequest(request); err != nil {
		return api.LoginResponse{}, err
	}
	if err := a.awaitHashing(ctx); err != nil {
		return api.LoginResponse{}, err
	}
	defer a.hashing.Release(1)
	user, err := a.checkCredentials(ctx, request.Username, request.Password, from)
	if err != nil {
		return api.LoginResponse{}, err
	}
	return a.admit(ctx, user, request.DeviceName)
}

// admit makes a device for someone who has proved who they are. Only they are told that the account is disabled.
func (a *Accounts) admit(ctx context.Context, user core.User, deviceName string) (api.LoginResponse, error) {
	if user.Disabled {
		return api.LoginResponse{}, disabled(user)
	}
	device, token := newDevice(user.ID, deviceName, time.Now())
	if err := a.meta.CreateDevice(ctx, device); err != nil {
		return api.LoginResponse{}, fmt.Errorf("add a device: %w", err)
	}
	return api.LoginResponse{DeviceID: device.ID, Token: token}, nil
}

func newDevice(user core.UserID, name string, now time.Time) (device core.Device, token string) {
	secret := make([]byte, tokenSize)
	rand.Read(secret)
	token = TokenPrefix + hex.EncodeToString(secret)
	return core.Device{ID: core.NewID[core.DeviceID](), User: user, Name: name, Token: hashToken(token), Created: now, LastUsed: now}, token
}

// Authenticate finds the device that holds a token, and its owner.
func (a *Accounts) Authenticate(ctx context.Context, token string) (core.Device, core.User, error) {
	device, user, err := a.meta.DeviceByToken(ctx, hashToken(token))
	switch {
	case errors.Is(err, core.ErrNotFound):
		err = api.Errorf(api.CodeUnauthorized, "this token is unknown or was revoked; sign in again, or make a new one")
	case err != nil:
	case user.Disabled:
		err = disabled(user)
	case expired(device, time.Now()):
		err = api.Errorf(api.CodeUnauthorized, "this token expired at %s; make a new one", device.Access.Expires.Format(time.RFC3339))
	default:
		return device, user, nil
	}
	return core.Device{}, core.User{}, err
}

func disabled(user core.User) error {
	refusal := api.Errorf(api.CodeUnauthorized, "the account %s is disabled; ask the server's admin to enable it", user.Name)
	refusal.Disabled = true
	return refusal
}

func hashToken(token string) core.TokenHash { return sha256.Sum256([]byte(token)) }

func checkRequest(request api.LoginRequest) error {
	if request.Username == "" || request.Password == "" {
		return api.Errorf(api.CodeInvalid, "signing in needs a username and a password")
	}
	return checkName("device_name", request.DeviceName)
}

func checkName(what, name string) error {
	if strings.TrimSpace(name) == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return api.Errorf(api.CodeInvalid, "%s must be 1 to %d bytes long, with no control characters", what, maxNameBytes)
	}
	return nil
}

// awaitHashing takes a turn, which the caller releases. It comes before a try is
// counted, so that a busy server costs nobody one.
func (a *Accounts) awaitHashing(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, hashingWait)
	defer cancel()
	if err := a.hashing.Acquire(waiting, 1); err != nil {
		return &api.Error{Code: api.CodeRateLimited, Message: "the server is busy with other sign-ins; try again", RetryAfter: time.Second}
	}
	return nil
}

func (a *Accounts) checkCredentials(ctx context.Context, username, password string, from netip.Addr) (core.User, error) {
	attempt := a.newAttempt(username, from)
	if err := attempt.count(ctx); err != nil {
		return core.User{}, err
	}
	user, hash, err := a.findHash(ctx, username)
	if err != nil {
		// No password was tried, so an outage must not lock out those who keep trying.
		return core.User{}, errors.Join(err, attempt.forgive(ctx))
	}
	if !hash.matches(password) {
		return core.User{}, api.Errorf(api.CodeUnauthorized, "the username or the password is wrong")
	}
	return user, attempt.forgive(ctx)
}

func (a *Accounts) findHash(ctx context.Context, username string) (core.User, passwordHash, error) {
	if !usernamePattern.MatchString(username) {
		return core.User{}, unmatchable(a.cost), nil
	}
	user, err := a.meta.UserByName(ctx, strings.ToLower(username))
	if errors.Is(err, core.ErrNotFound) {
		return core.User{}, unmatchable(a.cost), nil
	} else if err != nil {
		return core.User{}, passwordHash{}, fmt.Errorf("find user %s: %w", username, err)
	}
	hash, err := parseHash(user.PasswordHash)
	if err != nil {
		return core.User{}, passwordHash{}, fmt.Errorf("user %s: %w", user.Name, err)
	}
	return user, hash, nil
}
