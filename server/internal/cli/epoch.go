package cli

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/collect"
)

func (p *program) resetEpochCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "reset-epoch --all",
		Short: "Tell every agent that the server was restored from an older copy",
		Long: `Tell every agent that the server was restored from an older copy.

Each then compares its folder with the server and uploads what the server lacks.
That replaces and deletes nothing, so files deleted since the copy come back.
Content that the blob store lacks is flagged first, for agents to send again.`,
		Example: "  craft-cloud-server reset-epoch --all",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !all {
				return usageError(cmd, errors.New("this affects every space, so it needs --all"))
			}
			return p.resetEpoch(cmd)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "reset every space")
	return cmd
}

func (p *program) resetEpoch(cmd *cobra.Command) error {
	cfg, err := p.loadConfig()
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	pair, err := p.openStores(ctx, cmd, cfg)
	if err != nil {
		return err
	}
	defer pair.Close()
	lost, err := collect.Reconcile(ctx, pair.Meta, pair.Blobs, pair.Mark)
	if err != nil {
		return fmt.Errorf("check the database against the blob store: %w", err)
	}
	spaces, err := pair.Meta.Spaces(ctx)
	if err != nil {
		return err
	}
	for _, space := range spaces {
		if err := pair.Meta.SetEpoch(ctx, space.ID, core.NewID[core.Epoch]()); err != nil {
			return err
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Gave %s a new epoch. Each agent reconciles when it next syncs.\n%s", english.Plural(len(spaces), "space", ""), describeLost(lost))
	return nil
}
