package agent

import (
	"context"
	"errors"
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

// askServer makes requests about the account. A refusal of what the user typed is a [Refusal].
func askServer[Answer any](h Home, ask func(*client.Client) (Answer, error)) (answer Answer, err error) {
	a, err := h.account()
	if err != nil {
		return answer, err
	}
	answer, err = ask(a.client())
	if refusal, ok := errors.AsType[*api.Error](err); ok && slices.Contains([]api.Code{api.CodeInvalid, api.CodeNotFound, api.CodeConflict, api.CodeTooLarge}, refusal.Code) {
		return answer, refuse(CodeBadRequest, "%s", refusal.Message)
	}
	return answer, h.explain(err)
}
