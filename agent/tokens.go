package agent

import (
	"context"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// CreateToken makes a credential for scripts.
func (h Home) CreateToken(ctx context.Context, wanted api.TokenRequest) (api.NewToken, error) {
	return askServer(h, func(server *client.Client) (api.NewToken, error) { return server.CreateToken(ctx, wanted) })
}

// Tokens lists the account's tokens, oldest first.
func (h Home) Tokens(ctx context.Context) (api.Tokens, error) {
	return askServer(h, func(server *client.Client) (api.Tokens, error) { return server.Tokens(ctx) })
}

// RevokeToken ends a token, given its ID as a person typed it.
func (h Home) RevokeToken(ctx context.Context, id string) (api.Token, error) {
	return askServer(h, func(server *client.Client) (api.Token, error) {
		all, err := server.Tokens(ctx)
		if err != nil {
			return api.Token{}, err
		}
		i := slices.IndexFunc(all.Tokens, func(t api.Token) bool { return strings.EqualFold(t.ID.String(), strings.TrimSpace(id)) })
		if i < 0 { // not quoted, as it may be the token itself
			return api.Token{}, refuse(CodeBadRequest, "you have no token with that ID; `craft-cloud-agent token list` shows the IDs")
		}
		return all.Tokens[i], server.RevokeToken(ctx, all.Tokens[i].ID)
	})
}
