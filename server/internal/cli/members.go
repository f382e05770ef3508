package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

type memberRow struct{ api.Member }

func (r memberRow) cells() []string {
	return []string{r.User, string(r.Scope), accountState(r.Disabled)}
}

func (p *program) spaceMembersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "members NAME",
		Short: "List a live space's members",
		Example: `  craft-cloud-server space members studio
  craft-cloud-server space members studio --json`,
		Args: oneArg,
		RunE: p.withSpace(func(cmd *cobra.Command, _ []string, meta core.MetaStore, space core.Space) error {
			members, err := auth.New(meta, auth.DefaultCost).Members(cmd.Context(), space.ID)
			if err != nil {
				return err
			}
			rows := make([]memberRow, len(members))
			for i, member := range members {
				rows[i] = memberRow{member}
			}
			return printListing(cmd.OutOrStdout(), asJSON, "members", []string{"USER", "SCOPE", "STATE"}, rows)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (p *program) spaceGrantCommand() *cobra.Command {
	var typed string
	cmd := &cobra.Command{
		Use:   "grant NAME USER --scope read|write|admin",
		Short: "Make a user a member of a live space, or replace their scope",
		Long: `Make a user a member of a live space, or replace their scope.

With read they get its files and their history. With write they also change, restore
and rewind them. With admin they also manage its members, over the HTTP API.`,
		Example: "  craft-cloud-server space grant studio bo --scope write",
		Args:    twoArgs,
		RunE: p.withSpace(func(cmd *cobra.Command, args []string, meta core.MetaStore, space core.Space) error {
			if typed == "" {
				return usageError(cmd, errors.New("a member needs --scope read, write or admin"))
			}
			user, err := p.findUser(cmd.Context(), meta, args[1])
			if err != nil {
				return err
			}
			scope := core.Scope(strings.ToLower(typed))
			if err := auth.New(meta, auth.DefaultCost).Grant(cmd.Context(), space, user, scope); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s now has the scope %s in %s.\n", user.Name, scope, space.Name)
			return nil
		}),
	}
	cmd.Flags().StringVar(&typed, "scope", "", "read, write or admin; each includes those before it")
	return cmd
}

func (p *program) spaceRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME USER",
		Short:   "End a user's membership of a live space",
		Example: "  craft-cloud-server space revoke studio bo",
		Args:    twoArgs,
		RunE: p.withSpace(func(cmd *cobra.Command, args []string, meta core.MetaStore, space core.Space) error {
			user, err := p.findUser(cmd.Context(), meta, args[1])
			if err != nil {
				return err
			}
			if err := auth.New(meta, auth.DefaultCost).Revoke(cmd.Context(), space, user); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s is no longer a member of %s. What they wrote stays, and so do the files on their machines.\n", user.Name, space.Name)
			return nil
		}),
	}
}
