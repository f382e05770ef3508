package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/keyproof"
)

// challengesPerAddress bounds those that have led to no sign-in. It leaves room for
// a render farm that starts all at once behind one address.
const challengesPerAddress = 300

func (a *Accounts) challengeLimit(from netip.Addr) limit {
	return limit{"sign-in/challenges/" + network(from), challengesPerAddress, time.Duration(a.limits.SignInWindow), "from this address"}
}

func challengeCounter(challenge string) string {
	return fmt.Sprintf("challenge/%x", sha256.Sum256([]byte(challenge)))
}

// Challenge begins a sign-in by key. It is asked nothing, so it tells nothing.
func (a *Accounts) Challenge(ctx context.Context, from netip.Addr) (api.Challenge, error) {
	now, challenge := time.Now(), rand.Text()
	if err := a.challengeLimit(from).count(ctx, a.meta, now); err != nil {
		return api.Challenge{}, err
	}
	if _, err := a.meta.AddCount(ctx, challengeCounter(challenge), 1, now, api.ChallengeLife); err != nil {
		return api.Challenge{}, fmt.Errorf("record a challenge: %w", err)
	}
	return api.Challenge{Challenge: challenge}, nil
}

// spend succeeds once for each challenge, in all processes together: only the first
// try takes its counter from one to zero.
func (a *Accounts) spend(ctx context.Context, challenge string) error {
	count, err := a.meta.AddCount(ctx, challengeCounter(challenge), -1, time.Now(), api.ChallengeLife)
	if err != nil {
		return fmt.Errorf("spend a challenge: %w", err)
	}
	if count.Value != 0 {
		return api.Errorf(api.CodeUnauthorized, "the challenge is unknown, used or over %.0f seconds old; sign in again", api.ChallengeLife.Seconds())
	}
	return nil
}

// SignInByKey checks a proof and makes a device. An unknown user gets the same answer
// as an unknown key, after the same work.
func (a *Accounts) SignInByKey(ctx context.Context, request api.KeyLoginRequest, from netip.Addr, here Identity) (api.LoginResponse, error) {
	if request.Username == "" || request.Challenge == "" || request.Server == "" || request.Signature == "" {
		return api.LoginResponse{}, api.Errorf(api.CodeInvalid, "signing in by key needs a username, a challenge, a server and a signature")
	}
	if err := checkName("device_name", request.DeviceName); err != nil {
		return api.LoginResponse{}, err
	}
	attempt := a.newAttempt(request.Username, from)
	if err := attempt.count(ctx); err != nil {
		return api.LoginResponse{}, err
	}
	user, err := a.checkProof(ctx, request.Proof, here)
	if api.CodeOf(err) != "" {
		return api.LoginResponse{}, err
	}
	// A store's failure is forgiven too, or an outage would lock out those who keep trying.
	if err := errors.Join(err, attempt.forgive(ctx), a.challengeLimit(from).forgive(ctx, a.meta, attempt.at)); err != nil {
		return api.LoginResponse{}, err
	}
	return a.admit(ctx, user, request.DeviceName)
}

func (a *Accounts) checkProof(ctx context.Context, proof api.Proof, here Identity) (user core.User, err error) {
	if err := a.spend(ctx, proof.Challenge); err != nil {
		return core.User{}, err
	}
	if err := here.check(proof.Statement); err != nil {
		return core.User{}, err
	}
	public, err := keyproof.Verify(proof)
	if err != nil {
		return core.User{}, api.Errorf(api.CodeUnauthorized, "the signature is not good: %.200s", err)
	}
	if usernamePattern.MatchString(proof.Username) {
		if user, err = a.meta.UserByName(ctx, strings.ToLower(proof.Username)); err != nil && !errors.Is(err, core.ErrNotFound) {
			return core.User{}, fmt.Errorf("find user %s: %w", proof.Username, err)
		}
	}
	keys, err := a.meta.Keys(ctx, user.ID)
	if err != nil && !errors.Is(err, core.ErrNotFound) {
		return core.User{}, fmt.Errorf("find the keys of %s: %w", user.Name, err)
	}
	if !slices.ContainsFunc(keys, func(key core.SSHKey) bool { return key.Hash == hashKey(public) }) {
		return core.User{}, api.Errorf(api.CodeUnauthorized, "the username is wrong, or that account does not have this key")
	}
	return user, nil
}
