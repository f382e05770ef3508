package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

type keyRow struct {
	api.Key
	User string `json:"user"`
}

func (r keyRow) cells() []string {
	return []string{r.ID, r.User, r.Name, localTime(r.Created), r.Fingerprint}
}

func (p *program) keyListCommand() *cobra.Command {
	return listByUser(p, "key", []string{"ID", "USER", "NAME", "ADDED", "FINGERPRINT"}, (*auth.Accounts).Keys,
		func(user core.User, key api.Key) keyRow { return keyRow{key, user.Name} })
}

func (p *program) keyRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove ID",
		Short:   "Take a key away from every account that has it",
		Example: "  craft-cloud-server key remove 5f3a9c0e1b7d2468",
		Args:    oneArg,
		RunE: p.withMeta(func(cmd *cobra.Command, args []string, meta core.MetaStore) error {
			users, err := meta.Users(cmd.Context())
			if err != nil {
				return err
			}
			accounts, id := auth.New(meta, auth.DefaultCost), strings.ToLower(strings.TrimSpace(args[0]))
			outcome := fmt.Errorf("no key has the ID %.80q; `%s` shows the IDs", id, p.command("key list"))
			for _, user := range users {
				if err := accounts.RemoveKey(cmd.Context(), user.ID, id); err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "Removed %s's key %s. Devices that it signed in stay so; `%s` shows them.\n",
						user.Name, id, p.command("device list --user "+user.Name))
					outcome = nil
				} else if api.CodeOf(err) != api.CodeNotFound {
					return err
				}
			}
			return outcome
		}),
	}
}
