package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

func newTrash() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "trash",
		Short:   "List what was deleted and can be restored",
		Long:    `Lists the deleted files and folders that "restore" can bring back, the latest last.`,
		Example: "  craft-cloud-agent trash\n  craft-cloud-agent trash --json",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			in, err := c.chosenOrFirst()
			if err != nil {
				return err
			}
			trash, err := control.Trash.Do(c.ctx, c.Conn, in.Name)
			items := trash.Items
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(c.out.w, trash)
			case len(items) == 0:
				c.out.line("The trash is empty.")
				return nil
			}
			slices.SortStableFunc(items, func(a, b api.TrashItem) int {
				return cmp.Or(a.Deleted.Compare(b.Deleted), cmp.Compare(a.Path, b.Path))
			})
			rows := [][]string{{"DELETED", "SIZE", "PATH"}}
			for _, item := range items {
				bytes, path := size(item.Size), string(item.Path)
				if item.Kind == core.KindDir {
					bytes, path = "-", path+"/"
				}
				rows = append(rows, []string{localTime(item.Deleted), bytes, path})
			}
			c.out.table(rows)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return inSpace("the first", cmd)
}
