package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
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
		RunE: withPast(func(v visit, args []string) error {
			switch {
			case list:
				return v.listCheckpoints(asJSON)
			case remove == "":
				return v.makeCheckpoint(args[0])
			}
			err := v.DeleteCheckpoint(v.ctx, remove)
			if err == nil {
				v.out.line("Deleted the checkpoint %s. No file has changed.", shellWord(remove))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the checkpoints, oldest first")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	cmd.Flags().StringVar(&remove, "delete", "", "delete the checkpoint `NAME`")
	return cmd
}

func (v visit) makeCheckpoint(name string) error {
	standing, err := v.sendWork()
	if err != nil {
		return err
	}
	checkpoint, err := v.CreateCheckpoint(v.ctx, name)
	if err != nil {
		return err
	}
	v.out.line("Made the checkpoint. To go back to it, run `craft-cloud-agent rewind --to %s`.", shellWord(checkpoint.Name))
	v.out.skips("Not in it as they are here, since they are skipped:", standing.Skipped)
	return nil
}

var causes = map[core.CheckpointCause]string{
	"":               "by hand",
	core.CauseBurst:  "before many overwrites",
	core.CauseRewind: "before a rewind",
}

func (v visit) listCheckpoints(asJSON bool) error {
	all, err := v.Checkpoints(v.ctx)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(v.out.w, api.Checkpoints{Checkpoints: append([]core.Checkpoint{}, all...)})
	case len(all) == 0:
		v.out.line("There are no checkpoints.")
		return nil
	}
	rows := [][]string{{"MADE", "HOW", "NAME"}}
	for _, checkpoint := range all {
		rows = append(rows, []string{localTime(checkpoint.Created), causes[checkpoint.Cause], checkpoint.Name})
	}
	v.out.table(rows)
	return nil
}
