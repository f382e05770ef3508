package agent

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// AddKey lets an SSH key sign in to the account. It takes a parsed key, so nothing
// else that was in its file can be sent.
func (h Home) AddKey(ctx context.Context, key ssh.PublicKey, name string) (api.Key, error) {
	line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) + " " + name
	return askServer(h, func(server *client.Client) (api.Key, error) {
		return server.AddKey(ctx, api.KeyRequest{PublicKey: line})
	})
}

// Keys lists the account's keys, oldest first.
func (h Home) Keys(ctx context.Context) (api.Keys, error) {
	return askServer(h, func(server *client.Client) (api.Keys, error) { return server.Keys(ctx) })
}

// RemoveKey takes a key away, given its ID or its fingerprint as a person typed it.
func (h Home) RemoveKey(ctx context.Context, id string) (api.Key, error) {
	id = strings.TrimSpace(id)
	return askServer(h, func(server *client.Client) (api.Key, error) {
		all, err := server.Keys(ctx)
		if err != nil {
			return api.Key{}, err
		}
		i := slices.IndexFunc(all.Keys, func(k api.Key) bool { return strings.EqualFold(k.ID, id) || k.Fingerprint == id })
		if i < 0 {
			return api.Key{}, refuse(CodeBadRequest, "you have no key with the ID %.80q; `craft-cloud-agent key list` shows the IDs", id)
		}
		return all.Keys[i], server.RemoveKey(ctx, all.Keys[i].ID)
	})
}
