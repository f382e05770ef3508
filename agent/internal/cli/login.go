package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/agent/internal/sshkey"
	"github.com/craft-cloud/craft-cloud/core/keyproof"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

func newLogin() *cobra.Command {
	var in agent.SignIn
	var keyFile string
	cmd := &cobra.Command{
		Use:   "login URL --user NAME",
		Short: "Sign this machine in and set up its folder",
		Long: `Signs this machine in and sets up its folder. The password comes from a prompt,
or from standard input. With --ssh-key, a key that "key add" has added takes its
place: give the private key's file, or the .pub of one that ssh-agent holds.

If the server made its own certificate, login shows its fingerprint and trusts
only that certificate from then on. Signing in again with the same user and
folder, after a new certificate or address, keeps every space and its state.`,
		Example: `  craft-cloud-agent login https://nas.local:8420 --user ana
  craft-cloud-agent login https://nas.local:8420 --user ana --folder ~/Art --adopt
  craft-cloud-agent login https://nas.local:8420 --user ana --space studio --folder ~/Studio
  craft-cloud-agent login https://nas.local:8420 --user ana --ssh-key ~/.ssh/id_ed25519`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || in.User == "" {
				return usageError(cmd, errors.New("login needs the server's address and --user NAME"))
			}
			if in.ByKey = cmd.Flags().Changed("ssh-key"); in.ByKey && keyFile == "" {
				return usageError(cmd, errors.New("--ssh-key needs a file"))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = withAgent(func(c caller, args []string) (err error) {
		if in.Server = args[0]; in.Folder != "" {
			if in.Folder, err = absolute(in.Folder); err != nil {
				return err
			}
		}
		var key ssh.Signer
		if in.ByKey { // first, so that no challenge runs out while a passphrase is typed
			if key, err = c.unlock(cmd.InOrStdin(), keyFile); err != nil {
				return err
			}
		}
		a, err := c.signIn(cmd.InOrStdin(), in, key)
		if err != nil {
			return err
		}
		c.out.line("Signed in as %s on the device %s. The synced folder is %s.", a.User, a.Device, a.Folder)
		c.noteNotRunning()
		return nil
	})
	flags := cmd.Flags()
	flags.StringVar(&in.User, "user", "", "your account on the server")
	flags.StringVar(&in.Space, spaceFlag, "", "sync the live space of this `NAME`, and not your personal one")
	flags.StringVar(&in.Folder, "folder", "", "the folder to sync (default: ~/"+agent.DefaultFolder+")")
	flags.StringVar(&in.Device, "device-name", "", "this machine's name in conflict copies and device lists (default: its host name)")
	flags.BoolVar(&in.Adopt, "adopt", false, "sync a folder that already has files in it")
	flags.StringVar(&in.Fingerprint, "fingerprint", "", "trust only the certificate with this `SHA256` fingerprint")
	flags.StringVar(&keyFile, "ssh-key", "", "sign in with the SSH key in `FILE`, and no password")
	_ = cmd.MarkFlagDirname("folder") // the flag exists
	return cmd
}

func (c caller) unlock(answers io.Reader, keyFile string) (ssh.Signer, error) {
	path, err := absolute(keyFile)
	if err != nil {
		return nil, err
	}
	return sshkey.Signer(path, func() (string, error) {
		return console.ReadPassword(answers, c.notes.w, "Passphrase for "+console.Text(keyFile)+": ")
	})
}

// signIn asks for the password, or signs with the key, only once the server is trusted.
func (c caller) signIn(answers io.Reader, in agent.SignIn, key ssh.Signer) (*agent.Account, error) {
	for {
		step, err := control.Login.Do(c.ctx, c.Conn, in)
		switch {
		case err != nil, step.Account != nil:
			return step.Account, err
		case step.Untrusted != nil:
			in.Fingerprint, err = step.Untrusted.Fingerprint, askTrust(answers, c.notes, step.Untrusted)
		case step.ToSign != nil:
			proof, err := keyproof.Sign(*step.ToSign, key)
			if err != nil {
				return nil, fmt.Errorf("cannot sign with the key: %w", err)
			}
			in.Proof = &proof
		default:
			in.Password, err = console.ReadPassword(answers, c.notes.w, "Password for "+console.Text(in.User)+": ")
			if err == nil && in.Password == "" {
				err = errors.New("the password is empty; run the command again")
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

func askTrust(answers io.Reader, out printer, shown *agent.Certificate) error {
	refused := &agent.Problem{Code: agent.CodeCertificate, What: shown.Reason,
		Next: "Your password was not sent. If `craft-cloud-server cert show` prints the same fingerprint on the server, add --fingerprint " + shown.Fingerprint}
	if !console.IsTerminal(answers) {
		return refused
	}
	if shown.Changed {
		out.line("The server's certificate has CHANGED since this machine signed in. Unless its admin")
		out.line("made a new one, someone may be posing as the server. Its SHA-256 fingerprint is now")
	} else {
		out.line("This machine does not know the server's certificate. Its SHA-256 fingerprint is")
	}
	out.line("  %s", shown.Fingerprint)
	trusted, err := console.Confirm(answers, out.w, "Is that what `craft-cloud-server cert show` prints on the server?")
	if err == nil && !trusted {
		return refused
	}
	return err
}

func newLogout() *cobra.Command {
	var in agent.SignOut
	cmd := &cobra.Command{
		Use:     "logout",
		Short:   "Sign this machine out; its files stay",
		Example: "  craft-cloud-agent logout\n  craft-cloud-agent logout --local",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			if _, err := control.Logout.Do(c.ctx, c.Conn, in); err != nil {
				return err
			}
			c.out.line("Signed out. Your files stay where they are.")
			if in.Local {
				c.out.line("The server accepts this device until an admin runs `craft-cloud-server device revoke`.")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&in.Local, "local", false, "forget the account without telling the server")
	cmd.Flags().BoolVar(&in.Force, "force", false, "sign out even though changes in a live space have not been sent")
	return cmd
}
