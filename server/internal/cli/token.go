package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

type tokenRow struct {
	api.Token
	User string `json:"user"`
}

func (r tokenRow) cells() []string {
	expires := localTime(r.Expires)
	if r.Expired {
		expires = "expired"
	} else if r.Expires.IsZero() {
		expires = "never"
	}
	return []string{r.ID.String(), r.User, r.Name, string(r.Scope), cmp.Or(r.Space, "(removed)"), expires, localTime(r.LastUsed)}
}

func (p *program) tokenListCommand() *cobra.Command {
	return listByUser(p, "token", []string{"ID", "USER", "NAME", "SCOPE", "SPACE", "EXPIRES", "LAST USED"}, (*auth.Accounts).Tokens,
		func(user core.User, token api.Token) tokenRow { return tokenRow{token, user.Name} })
}

func (p *program) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke ID",
		Short:   "End a token at once",
		Example: "  craft-cloud-server token revoke 019a3c5e-7b1d-7f42-9c0a-5d2e8f6b4a17",
		Args:    oneArg,
		RunE: p.withMeta(func(cmd *cobra.Command, args []string, meta core.MetaStore) error {
			unknown := fmt.Errorf("no token has that ID; `%s` shows the IDs", p.command("token list"))
			var id core.DeviceID
			if id.UnmarshalText([]byte(strings.TrimSpace(args[0]))) != nil {
				return unknown
			}
			users, err := meta.Users(cmd.Context())
			if err != nil {
				return err
			}
			accounts := auth.New(meta, auth.DefaultCost)
			for _, user := range users {
				if err := accounts.RevokeToken(cmd.Context(), user.ID, id); err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "Revoked %s's token %s.\n", user.Name, id)
					return nil
				} else if api.CodeOf(err) != api.CodeNotFound {
					return err
				}
			}
			return unknown
		}),
	}
}
