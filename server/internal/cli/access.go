package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// withUser makes a RunE of a function of the account that the first argument names.
func (p *program) withUser(run func(cmd *cobra.Command, args []string, meta core.MetaStore, user core.User) error) func(*cobra.Command, []string) error {
	return p.withMeta(func(cmd *cobra.Command, args []string, meta core.MetaStore) error {
		user, err := p.findUser(cmd.Context(), meta, args[0])
		if err != nil {
			return err
		}
		return run(cmd, args, meta, user)
	})
}

func (p *program) userDisableCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "disable NAME",
		Short:   "Keep an account from signing in and syncing, and keep its files",
		Example: "  craft-cloud-server user disable bo",
		Args:    oneArg,
		RunE: p.withUser(func(cmd *cobra.Command, _ []string, meta core.MetaStore, user core.User) error {
			if err := meta.SetDisabled(cmd.Context(), user.ID, true); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Disabled %s. Their files are kept; `%s` lets them back in.\n", user.Name, p.command("user enable "+user.Name))
			return nil
		}),
	}
}

func (p *program) userEnableCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "enable NAME",
		Short:   "Let a disabled account back in",
		Example: "  craft-cloud-server user enable bo",
		Args:    oneArg,
		RunE: p.withUser(func(cmd *cobra.Command, _ []string, meta core.MetaStore, user core.User) error {
			if err := meta.SetDisabled(cmd.Context(), user.ID, false); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Enabled %s. Their devices need not sign in again.\n", user.Name)
			return nil
		}),
	}
}

func (p *program) userRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Delete an account with its files and their history, for good",
		Long: `Delete an account with its files and their history, for good. On a terminal it
asks first. The files on the account's own machines stay, and so does all that
it wrote in live spaces.`,
		Example: "  craft-cloud-server user remove bo",
		Args:    oneArg,
		RunE: p.withUser(func(cmd *cobra.Command, _ []string, meta core.MetaStore, user core.User) error {
			if err := p.checkRemovable(cmd, meta, user); err != nil {
				return err
			}
			if console.IsTerminal(cmd.InOrStdin()) {
				if err := confirmRemoval(cmd, meta, user.Name, user.Space); err != nil {
					return err
				}
				// The question may have been open for long.
				if err := p.checkRemovable(cmd, meta, user); err != nil {
					return err
				}
			}
			if err := meta.RemoveUser(cmd.Context(), user.ID); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Removed %s. `%s` frees the space once the grace has passed, and also runs daily.\n", user.Name, p.command("gc"))
			return nil
		}),
	}
}

func (p *program) checkRemovable(cmd *cobra.Command, meta core.MetaStore, user core.User) error {
	users, err := meta.Users(cmd.Context())
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(users, func(other core.User) bool { return other.ID == user.ID })
	last := "account"
	if len(others) > 0 {
		if !user.Admin || slices.ContainsFunc(others, func(other core.User) bool { return other.Admin }) {
			return nil
		}
		last = "admin"
	}
	return fmt.Errorf("%s is the last %s, and a server needs one; first add another with `%s`", user.Name, last, p.command("user add NAME --admin"))
}

func confirmRemoval(cmd *cobra.Command, meta core.MetaStore, what string, id core.SpaceID) error {
	space, err := meta.Space(cmd.Context(), id)
	if err != nil {
		return err
	}
	agreed, err := console.Confirm(cmd.InOrStdin(), cmd.ErrOrStderr(), fmt.Sprintf("Delete %s, with %s (%s) and all history? This cannot be undone.",
		what, count(space.Tally.Files, "file"), byteSize(space.Tally.Bytes)))
	if err == nil && !agreed {
		return errors.New("nothing was removed")
	}
	return err
}
