package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

func (p *program) userAddCommand() *cobra.Command {
	var admin bool
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Add an account, with a space of its own",
		Long: `Add an account, with a space of its own.

The password is asked for, or read from the first line of standard input.`,
		Example: `  craft-cloud-server user add bo
  craft-cloud-server user add cy --admin < password.txt`,
		Args: oneArg,
		RunE: p.withMeta(func(cmd *cobra.Command, args []string, meta core.MetaStore) error {
			name, err := auth.Username(args[0])
			if err != nil {
				return err
			}
			password, err := askNewPassword(cmd, name)
			if err != nil {
				return err
			}
			user, err := auth.New(meta, auth.DefaultCost).AddUser(cmd.Context(), name, password, admin)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Added the %s %s.\n", role(user.Admin), user.Name)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&admin, "admin", false, "give the account the admin role")
	return cmd
}

type userRow struct {
	ID       core.UserID `json:"id"`
	Name     string      `json:"name"`
	Admin    bool        `json:"admin"`
	Created  time.Time   `json:"created"`
	Disabled bool        `json:"disabled"`
	Quota    int64       `json:"quota"` // zero for none
}

func (r userRow) cells() []string {
	return []string{r.Name, role(r.Admin), localTime(r.Created), accountState(r.Disabled), limit(r.Quota)}
}

func accountState(disabled bool) string {
	if disabled {
		return "disabled"
	}
	return "enabled"
}

func (p *program) userListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the accounts",
		Example: `  craft-cloud-server user list
  craft-cloud-server user list --json`,
		Args: noArgs,
		RunE: p.withMeta(func(cmd *cobra.Command, _ []string, meta core.MetaStore) error {
			users, err := meta.Users(cmd.Context())
			if err != nil {
				return err
			}
			rows := make([]userRow, len(users))
			for i, user := range users {
				space, err := meta.Space(cmd.Context(), user.Space)
				if err != nil {
					return err
				}
				rows[i] = userRow{ID: user.ID, Name: user.Name, Admin: user.Admin, Created: user.Created, Disabled: user.Disabled, Quota: space.Quota}
			}
			return printListing(cmd.OutOrStdout(), asJSON, "users", []string{"NAME", "ROLE", "CREATED", "STATE", "QUOTA"}, rows)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (p *program) resetPasswordCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reset-password NAME",
		Short: "Give an account a new password",
		Long: `Give an account a new password. Its tokens are revoked and its SSH keys removed,
since whoever knew the old password could have added some. Its devices stay
signed in until they are revoked.

The password is asked for, or read from the first line of standard input.`,
		Example: "  craft-cloud-server user reset-password bo",
		Args:    oneArg,
		RunE: p.withUser(func(cmd *cobra.Command, _ []string, meta core.MetaStore, user core.User) error {
			password, err := askNewPassword(cmd, user.Name)
			if err != nil {
				return err
			}
			accounts := auth.New(meta, auth.DefaultCost)
			if err := accounts.SetPassword(cmd.Context(), user.ID, password); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Changed %s's password. Their devices stay signed in; `%s` shows them.\n",
				user.Name, p.command("device list --user "+user.Name))
			tokens, keys, err := accounts.Withdraw(cmd.Context(), user.ID)
			if err != nil {
				return fmt.Errorf("some of their tokens or keys may still work: %w; run the command again", err)
			}
			if tokens+keys > 0 {
				fmt.Fprintf(cmd.OutOrStdout(), "Revoked their %s and removed their %s, since whoever knew the old password could have added some.\n",
					count(int64(tokens), "token"), count(int64(keys), "SSH key"))
			}
			return nil
		}),
	}
}

func (p *program) findUser(ctx context.Context, accounts core.Accounts, typed string) (core.User, error) {
	name, err := auth.Username(typed)
	if err != nil {
		return core.User{}, err
	}
	user, err := accounts.UserByName(ctx, name)
	if errors.Is(err, core.ErrNotFound) {
		err = fmt.Errorf("there is no user named %s; `%s` shows who there is", name, p.command("user list"))
	}
	return user, err
}

func askNewPassword(cmd *cobra.Command, user string) (string, error) {
	password, err := console.ReadNewPassword(cmd.InOrStdin(), cmd.ErrOrStderr(), "New password for "+user+": ")
	if err != nil {
		return "", err
	}
	return password, auth.CheckPassword(password)
}

func role(admin bool) string {
	if admin {
		return "admin"
	}
	return "member"
}
