package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
)

func newSpaces() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "spaces",
		Short:   "List the spaces that you may use, and their folders here",
		Example: "  craft-cloud-agent spaces\n  craft-cloud-agent spaces --json",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			list, err := control.Spaces.Do(c.ctx, c.Conn, "")
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(c.out.w, list)
			}
			rows := [][]string{{"SPACE", "KIND", "SCOPE", "FOLDER"}}
			for _, s := range list.Spaces {
				rows = append(rows, []string{s.Name, string(s.Kind), cmp.Or(string(s.Scope), "none"), cmp.Or(s.Folder, "-")})
			}
			c.out.table(rows)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newAdd() *cobra.Command {
	var in agent.Adding
	cmd := &cobra.Command{
		Use:   "add SPACE DIR",
		Short: "Sync one more space, in a folder of its own",
		Long: `Syncs one more of the spaces that "spaces" lists; your personal one is "me".
DIR must be new or empty, and neither hold another synced folder nor lie in one.`,
		Example: "  craft-cloud-agent add studio ~/Studio\n  craft-cloud-agent add me ~/Art --adopt",
		Args:    argsBetween(2, 2, "the name of a space, and a folder"),
		RunE: withAgent(func(c caller, args []string) (err error) {
			in.Space = args[0]
			if in.Folder, err = absolute(args[1]); err != nil {
				return err
			}
			added, err := control.Add.Do(c.ctx, c.Conn, in)
			if err == nil {
				c.out.line("The space %s syncs in %s.", added.Name, added.Folder)
				c.noteNotRunning()
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&in.Adopt, "adopt", false, "sync a folder that already has files in it")
	return cmd
}

func (c caller) noteNotRunning() {
	if _, atWork := c.home.Endpoint(); !atWork {
		c.out.line("Next: `craft-cloud-agent run` keeps it in sync, and `craft-cloud-agent sync` syncs it once.")
	}
}

func newRemove() *cobra.Command {
	var in agent.Removing
	cmd := &cobra.Command{
		Use:               "remove SPACE",
		Short:             "Stop syncing a space; its files stay",
		Long:              `Stops syncing a space on this machine. Its files stay, here and on the server.`,
		Example:           "  craft-cloud-agent remove studio",
		Args:              argsBetween(1, 1, "the name of a space"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withAgent(func(c caller, args []string) error {
			in.Space = args[0]
			removed, err := control.Remove.Do(c.ctx, c.Conn, in)
			if err == nil {
				c.out.line("The space %s no longer syncs. Its files stay in %s.", removed.Name, removed.Folder)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&in.Force, "force", false, "remove it even though changes have not been sent")
	return cmd
}
