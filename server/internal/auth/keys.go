package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/keyproof"
)

// keyIDBytes of its hash tell one of an account's keys from the others.
const keyIDBytes = 8

func hashKey(key ssh.PublicKey) core.KeyHash { return sha256.Sum256(key.Marshal()) }

func keyID(key core.SSHKey) string { return hex.EncodeToString(key.Hash[:keyIDBytes]) }

// AddKey lets the holder of a key sign in as the user. text is that of a .pub file.
// Calls for one user that overlap can each pass the bound on keys by one.
func (a *Accounts) AddKey(ctx context.Context, user core.UserID, text string) (api.Key, error) {
	public, comment, err := keyproof.ParseKey([]byte(text))
	if err != nil {
		return api.Key{}, api.Errorf(api.CodeInvalid, "%v", err)
	}
	key := core.SSHKey{
		Hash: hashKey(public), User: user, Public: public.Marshal(),
		Name: cmp.Or(comment, "key"), Created: time.Now().UTC().Truncate(time.Microsecond),
	}
	if err := checkName("a key's comment", key.Name); err != nil {
		return api.Key{}, err
	}
	keys, err := a.meta.Keys(ctx, user)
	if err != nil {
		return api.Key{}, err
	}
	// Adding a key again changes nothing, so that a set-up script can be run twice.
	if i := slices.IndexFunc(keys, func(k core.SSHKey) bool { return k.Hash == key.Hash }); i >= 0 {
		return describeKey(keys[i])
	}
	if len(keys) >= api.MaxKeys {
		return api.Key{}, api.Errorf(api.CodeConflict, "an account may have %d keys, and yours has; remove one first", api.MaxKeys)
	}
	if err := a.meta.AddKey(ctx, key); err != nil && !errors.Is(err, core.ErrExists) {
		return api.Key{}, fmt.Errorf("add a key: %w", err)
	}
	return describeKey(key)
}

// Keys lists a user's keys, oldest first.
func (a *Accounts) Keys(ctx context.Context, user core.User) ([]api.Key, error) {
	keys, err := a.meta.Keys(ctx, user.ID)
	if err != nil {
		return nil, err
	}
	described := make([]api.Key, len(keys))
	for i, key := range keys {
		if described[i], err = describeKey(key); err != nil {
			return nil, err
		}
	}
	return described, nil
}

// RemoveKey takes one of a user's keys away. The devices that it signed in stay.
func (a *Accounts) RemoveKey(ctx context.Context, user core.UserID, id string) error {
	keys, err := a.meta.Keys(ctx, user)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(keys, func(key core.SSHKey) bool { return keyID(key) == id })
	if i < 0 {
		return api.Errorf(api.CodeNotFound, "you have no key %.80q", id)
	}
	return a.removeKey(ctx, keys[i])
}

// removeKey does not mind that someone else was first.
func (a *Accounts) removeKey(ctx context.Context, key core.SSHKey) error {
	if err := a.meta.RemoveKey(ctx, key.User, key.Hash); !errors.Is(err, core.ErrNotFound) {
		return err
	}
	return nil
}

func describeKey(key core.SSHKey) (api.Key, error) {
	public, err := ssh.ParsePublicKey(key.Public)
	if err != nil {
		return api.Key{}, fmt.Errorf("read the key %s: %w", keyID(key), err)
	}
	return api.Key{ID: keyID(key), Name: key.Name, Type: public.Type(), Fingerprint: ssh.FingerprintSHA256(public), Created: key.Created}, nil
}
