package cli

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core/api"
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
		RunE: withPast(func(v visit, args []string) error {
			path, err := v.locate(args[0])
			if err != nil {
				return err
			}
			found, versions, err := v.Versions(v.ctx, path)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(v.out.w, api.History{Versions: versions})
			}
			rows := [][]string{{"VERSION", "SAVED", "SIZE", "DEVICE", "NAME"}}
			for i, id := range agent.ShortIDs(versions) {
				rows = append(rows, []string{id, localTime(versions[i].Time), humanize.IBytes(uint64(versions[i].Size)), versions[i].Device, versions[i].Name})
			}
			if v.out.table(rows); found.Deleted {
				v.out.line("It is in the trash. To bring it back, run `craft-cloud-agent restore %s`.", shellWord(v.OnDisk(path)))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
