package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/internal/sshkey"
)

func newKey() *cobra.Command {
	return newGroup("key", "Let SSH keys sign in to your account", newKeyAdd(), newKeyList(), newKeyRemove())
}

func newKeyAdd() *cobra.Command {
	return &cobra.Command{
		Use:   "add FILE",
		Short: "Add a public key",
		Long: `Adds a public key: ed25519, ecdsa, or RSA of 2048 bits or more. Whoever has its
private key can then sign in as you, with "login --ssh-key".`,
		Example: "  craft-cloud-agent key add ~/.ssh/id_ed25519.pub",
		Args:    argsBetween(1, 1, "a .pub file"),
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, args []string) error {
			path, err := absolute(args[0])
			if err != nil {
				return err
			}
			public, comment, err := sshkey.Public(path)
			if err != nil {
				return fmt.Errorf("%w. Nothing was sent", err)
			}
			key, err := home.AddKey(cmd.Context(), public, comment)
			if err == nil {
				printer{cmd.OutOrStdout()}.line("The key %s (%s, %s) can sign in as you, with `craft-cloud-agent login --ssh-key`.", key.ID, key.Name, key.Fingerprint)
			}
			return err
		}),
	}
}

func newKeyList() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List your keys",
		Example: "  craft-cloud-agent key list",
		Args:    noArgs,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			out := printer{cmd.OutOrStdout()}
			all, err := home.Keys(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(out.w, all)
			case len(all.Keys) == 0:
				out.line("You have no keys.")
				return nil
			}
			rows := [][]string{{"ID", "ADDED", "TYPE", "FINGERPRINT", "NAME"}}
			for _, k := range all.Keys {
				rows = append(rows, []string{k.ID, localTime(k.Created), k.Type, k.Fingerprint, k.Name})
			}
			out.table(rows)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func newKeyRemove() *cobra.Command {
	return &cobra.Command{
		Use:               "remove ID",
		Short:             "Keep a key from signing in, given its ID or fingerprint",
		Example:           "  craft-cloud-agent key remove 5f3a9c0e1b7d2468",
		Args:              argsBetween(1, 1, "an ID from `craft-cloud-agent key list`"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, args []string) error {
			key, err := home.RemoveKey(cmd.Context(), args[0])
			if err == nil {
				printer{cmd.OutOrStdout()}.line("Removed the key %s (%s). Machines that it signed in stay so; `craft-cloud-agent devices` lists them.", key.ID, key.Name)
			}
			return err
		}),
	}
}
