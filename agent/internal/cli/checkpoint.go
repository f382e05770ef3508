package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

func newCheckpoint() *cobra.Command {
	var list, asJSON bool
	var remove string
	cmd := &cobra.Command{
		Use:   "checkpoint NAME | --list | --delete NAME",
		Short: "Name the present state of all files, to rewind to later",
		Long: `Syncs, and gives the state of all files a name that "rewind --to" takes on any
machine. The server keeps that state until the checkpoint is deleted.`,
		Example: `  craft-cloud-agent checkpoint "before the recolour"
  craft-cloud-agent checkpoint --list
  craft-cloud-agent checkpoint --delete "before the recolour"`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch deleting := cmd.Flags().Changed("delete"); {
			case list && deleting, (list || deleting) && len(args) > 0, deleting && remove == "":
				return usageError(cmd, errors.New("checkpoint takes one of NAME, --list and --delete NAME"))
			case asJSON && !list:
				return usageError(cmd, errors.New("--json goes with --list"))
			case list || deleting:
				return nil
			}
			return argsBetween(1, 1, "a name, --list or --delete NAME")(cmd, args)
		},
		RunE: withAgent(func(c caller, args []string) error {
			if list {
				return c.listCheckpoints(asJSON)
			}
			in, err := c.chosenAlone()
			switch {
			case err != nil:
				return err
			case remove == "":
				return c.makeCheckpoint(in, args[0])
			}
			_, err = control.DeleteCheckpoint.Do(c.ctx, c.Conn, control.Named{Space: in.Name, Name: remove})
			if err == nil {
				c.out.line("Deleted the checkpoint %s. No file has changed.", console.ShellWord(remove))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the checkpoints, oldest first")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	cmd.Flags().StringVar(&remove, "delete", "", "delete the checkpoint `NAME`")
	return inSpace("the only one", cmd)
}

func (c caller) makeCheckpoint(in agent.Space, name string) error {
	made, err := control.MakeCheckpoint.Do(c.ctx, c.Conn, control.Named{Space: in.Name, Name: name})
	if err != nil {
		return err
	}
	c.noteHaste(made.Behind != "")
	c.out.line("Made the checkpoint. To go back to it, run `craft-cloud-agent rewind --to %s%s`.", console.ShellWord(made.Checkpoint.Name), c.home.Flag(in))
	c.out.skips("Not in it as they are here, since they are skipped:", made.Skipped)
	return nil
}

var causes = map[core.CheckpointCause]string{
	"":               "by hand",
	core.CauseBurst:  "before many overwrites",
	core.CauseRewind: "before a rewind",
}

func (c caller) listCheckpoints(asJSON bool) error {
	in, err := c.chosenOrFirst()
	if err != nil {
		return err
	}
	all, err := control.Checkpoints.Do(c.ctx, c.Conn, in.Name)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(c.out.w, all)
	case len(all.Checkpoints) == 0:
		c.out.line("There are no checkpoints.")
		return nil
	}
	rows := [][]string{{"MADE", "HOW", "NAME"}}
	for _, checkpoint := range all.Checkpoints {
		rows = append(rows, []string{localTime(checkpoint.Created), causes[checkpoint.Cause], checkpoint.Name})
	}
	c.out.table(rows)
	return nil
}
