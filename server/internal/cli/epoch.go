package cli

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
)

func (p *program) resetEpochCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "reset-epoch --all",
		Short: "Tell every agent that the server was restored from an older copy",
		Long: `Tell every agent that the server was restored from an older copy.

Each then compares its folder with the server and uploads what the server lacks.
That replaces and deletes nothing, so files deleted since the copy come back.`,
		Example: "  craft-cloud-server reset-epoch --all",
		Args:    noArgs,
		RunE: p.withMeta(func(cmd *cobra.Command, _ []string, meta core.MetaStore) error {
			if !all {
				return usageError(cmd, errors.New("this affects every space, so it needs --all"))
			}
			spaces, err := meta.Spaces(cmd.Context())
			if err != nil {
				return err
			}
			for _, space := range spaces {
				if err := meta.SetEpoch(cmd.Context(), space.ID, core.NewID[core.Epoch]()); err != nil {
					return err
				}
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Gave %s a new epoch. Each agent reconciles when it next syncs.\n", english.Plural(len(spaces), "space", ""))
			return nil
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "reset every space")
	return cmd
}
