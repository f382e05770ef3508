package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

func newPasswd() *cobra.Command {
	return &cobra.Command{
		Use:   "passwd",
		Short: "Change your password",
		Long: `Changes your password on the server. All your devices stay signed in, and your
tokens and SSH keys go on working.

It asks for the current password and the new one, or reads them as two lines of
standard input.`,
		Example: "  craft-cloud-agent passwd",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 { // not quoted, as it may be a password
				return usageError(cmd, errors.New("passwd takes no arguments, and asks for the passwords"))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			if err := home.ChangePassword(cmd.Context(), func() (api.PasswordChange, error) { return askPasswords(cmd) }); err != nil {
				return err
			}
			out := printer{cmd.OutOrStdout()}
			out.line("Changed your password. All your devices stay signed in.")
			out.line("Your tokens and SSH keys go on working.")
			out.line("If someone else knew the old one, look for what is not yours in `craft-cloud-agent devices`, `token list` and `key list`.")
			return nil
		}),
	}
}

func askPasswords(cmd *cobra.Command) (change api.PasswordChange, err error) {
	in, prompts := cmd.InOrStdin(), cmd.ErrOrStderr()
	if change.Current, err = console.ReadPassword(in, prompts, "Current password: "); err != nil {
		return change, err
	}
	change.New, err = console.ReadNewPassword(in, prompts, "New password: ")
	if err != nil && !console.IsTerminal(in) {
		err = errors.New("standard input has no usable new password; give the current one as the first line, and the new one as the second")
	}
	return change, err
}
