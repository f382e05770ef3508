package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core/api"
)

func newDevices() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "devices",
		Short:   "List the machines that are signed in to your account",
		Example: "  craft-cloud-agent devices\n  craft-cloud-agent devices revoke ID",
		Args:    noArgs,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			devices, err := home.Devices(cmd.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), api.Devices{Devices: devices})
			}
			rows := [][]string{{"ID", "SIGNED IN", "LAST USED", "NAME"}}
			for _, d := range devices {
				row := []string{d.ID.String(), localTime(d.Created), localTime(d.LastUsed), d.Name}
				if d.Current {
					row = append(row, "(this device)")
				}
				rows = append(rows, row)
			}
			printer{cmd.OutOrStdout()}.table(rows)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	cmd.AddCommand(newRevoke())
	return cmd
}

func newRevoke() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke ID",
		Short:   "Sign another machine out, such as one that was lost",
		Long:    "Signs another machine out at once. The files on it stay there.",
		Example: "  craft-cloud-agent devices revoke 0b5c1f0e-7d0a-4c57-9a43-2f6de1c0a9b1",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usageError(cmd, errors.New("revoke needs one ID, as `craft-cloud-agent devices` lists it"))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, args []string) error {
			device, err := home.RevokeDevice(cmd.Context(), args[0])
			if err == nil {
				printer{cmd.OutOrStdout()}.line("Signed %s out. It syncs no more, and the files on it stay.", device.Name)
				printer{cmd.OutOrStdout()}.line("Tokens and SSH keys that it added or holds still work; see `craft-cloud-agent token list` and `key list`.")
			}
			return err
		}),
	}
}
