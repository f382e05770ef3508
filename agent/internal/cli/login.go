package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/platform/certs"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

const defaultFolder = "~/Craft Cloud"

func newLogin() *cobra.Command {
	var in agent.SignIn
	cmd := &cobra.Command{
		Use:   "login URL --user NAME",
		Short: "Sign this machine in and set up its folder",
		Long: `Signs this machine in and sets up its folder. The password comes from a prompt,
or from standard input.

If the server made its own certificate, login shows its fingerprint and trusts
only that certificate from then on. Signing in again with the same user and
folder, after a new certificate or address, keeps the sync state.`,
		Example: `  craft-cloud-agent login https://nas.local:8420 --user ana
  craft-cloud-agent login https://nas.local:8420 --user ana --folder ~/Art --adopt`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || in.User == "" {
				return usageError(cmd, errors.New("login needs the server's address and --user NAME"))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, args []string) error {
			if err := completeSignIn(&in, home, args[0]); err != nil {
				return err
			}
			in.Trust = func(shown *client.CertificateError) error { return askTrust(cmd, shown) }
			in.Password = func() (string, error) {
				return console.ReadPassword(cmd.InOrStdin(), cmd.ErrOrStderr(), "Password for "+console.Text(in.User)+": ")
			}
			a, err := home.Login(cmd.Context(), in)
			if err != nil {
				return err
			}
			out := printer{cmd.OutOrStdout()}
			out.line("Signed in as %s on the device %s. The synced folder is %s.", a.User, a.Device, a.Folder)
			out.line("Next: `craft-cloud-agent run` keeps it in sync, and `craft-cloud-agent sync` syncs it once.")
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&in.User, "user", "", "your account on the server")
	flags.StringVar(&in.Folder, "folder", "", "the folder to sync (default: "+defaultFolder+")")
	flags.StringVar(&in.Device, "device-name", "", "this machine's name in conflict copies and device lists (default: its host name)")
	flags.BoolVar(&in.Adopt, "adopt", false, "sync a folder that already has files in it")
	flags.StringVar(&in.Fingerprint, "fingerprint", "", "trust only the certificate with this `SHA256` fingerprint")
	_ = cmd.MarkFlagDirname("folder") // the flag exists
	return cmd
}

// completeSignIn checks what was typed and fills in the rest.
func completeSignIn(in *agent.SignIn, home agent.Home, server string) (err error) {
	if in.Server, err = client.ParseServer(server); err != nil {
		return err
	}
	if in.Fingerprint != "" {
		if !strings.HasPrefix(in.Server, "https:") {
			return errors.New("--fingerprint needs an https:// address")
		}
		if in.Fingerprint, err = certs.ParseFingerprint(in.Fingerprint); err != nil {
			return fmt.Errorf("--fingerprint: %w", err)
		}
	}
	current, _ := home.Current()
	if in.Device = cmp.Or(in.Device, current.Device); in.Device == "" {
		if in.Device, err = os.Hostname(); err != nil {
			return fmt.Errorf("%w; give --device-name", err)
		}
	}
	in.Folder, err = absolute(cmp.Or(in.Folder, current.Folder, defaultFolder))
	if !utf8.ValidString(in.Folder) {
		return fmt.Errorf("the path %s is not valid UTF-8; rename it, or choose another --folder", in.Folder)
	}
	return err
}

func askTrust(cmd *cobra.Command, shown *client.CertificateError) error {
	refused := &agent.Problem{Code: agent.CodeCertificate, What: shown.Error(),
		Next: "Your password was not sent. If the server printed the same fingerprint when it started, add --fingerprint " + shown.Fingerprint}
	if !console.IsTerminal(cmd.InOrStdin()) {
		return refused
	}
	out := printer{cmd.ErrOrStderr()}
	if shown.Pinned != "" {
		out.line("The server's certificate has CHANGED since this machine signed in. Unless its admin")
		out.line("made a new one, someone may be posing as the server. Its SHA-256 fingerprint is now")
	} else {
		out.line("This machine does not know the server's certificate. Its SHA-256 fingerprint is")
	}
	out.line("  %s", shown.Fingerprint)
	trusted, err := console.Confirm(cmd.InOrStdin(), cmd.ErrOrStderr(), "Is that what the server printed when it started?")
	if err == nil && !trusted {
		return refused
	}
	return err
}

func newLogout() *cobra.Command {
	var local bool
	cmd := &cobra.Command{
		Use:     "logout",
		Short:   "Sign this machine out; its files stay",
		Example: "  craft-cloud-agent logout\n  craft-cloud-agent logout --local",
		Args:    noArgs,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			if err := home.Logout(cmd.Context(), local); err != nil {
				return err
			}
			out := printer{cmd.OutOrStdout()}
			out.line("Signed out. Your files stay where they are.")
			if local {
				out.line("The server accepts this device until an admin runs `craft-cloud-server device revoke`.")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&local, "local", false, "forget the account without telling the server")
	return cmd
}
