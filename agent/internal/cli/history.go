package cli

import (
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent/control"
)

func newHistory() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "history PATH",
		Short: "List the versions of a file",
		Long: `Lists the versions that the server keeps of a file, newest first. They follow the
file through moves and renames. The file may be in the trash.`,
		Example: "  craft-cloud-agent history poster.psd\n  craft-cloud-agent history ~/Craft\\ Cloud/poster.psd --json",
		Args:    argsBetween(1, 1, "the path of a file"),
		RunE: withAgent(func(c caller, args []string) error {
			at, err := c.locate(args[0])
			if err != nil {
				return err
			}
			history, err := control.History.Do(c.ctx, c.Conn, at.onDisk)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(c.out.w, history)
			}
			rows := [][]string{{"VERSION", "SAVED", "SIZE", "DEVICE", "NAME"}}
			for i, id := range history.ShortIDs() {
				version := history.Versions[i]
				rows = append(rows, []string{id, localTime(version.Time), size(version.Size), version.Device, version.Name})
			}
			if c.out.table(rows); history.InTrash {
				c.out.line("It is in the trash. To bring it back, run `craft-cloud-agent restore %s`.", at.word())
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
