package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/server/internal/backup"
	"github.com/craft-cloud/craft-cloud/server/internal/certificates"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

func (p *program) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore DIR",
		Short: "Fill empty stores from a backup",
		Long: `Fill the empty stores that the config file names, of any kind, from a backup.

Stop serve first, on every machine, and do not run init. If it is cut short, run it
again: it goes on where it stopped. Agents then upload what is newer than the backup.`,
		Example: "  craft-cloud-server restore /mnt/backup/craft-cloud && craft-cloud-server serve",
		Args:    oneArg,
		RunE: interruptible(func(ctx context.Context, cmd *cobra.Command, args []string) error {
			cfg, err := config.Load(p.configPath)
			if errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("there is no config file %s; name yours with --config, or write one that names the stores to fill", p.configPath)
			} else if err != nil {
				return err
			}
			if err := checkOwner(cfg.DataDir); err != nil {
				return err
			}
			saved, folder, err := openBackup(ctx, args[0])
			if err != nil {
				return err
			}
			defer folder.Close()
			restored, err := restore(ctx, cmd, cfg, saved)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Restored the backup from %s. Each agent reconciles when it next syncs. Start the server:\n  %s\n",
				localTime(saved.Created), p.command("serve"))
			if restored.Damaged == 0 {
				return nil
			}
			damage := fmt.Errorf("restored, with %s damaged or missing; agents that have those bytes repair them, and `%s` names the files",
				count(int64(restored.Damaged), "blob"), p.command("verify"))
			if saved.MetadataOnly { // The backup itself is sound.
				cmd.PrintErrln(damage)
				return nil
			}
			return damage
		}),
	}
}

func restore(ctx context.Context, cmd *cobra.Command, cfg config.Config, saved *backup.Backup) (restored backup.Restored, _ error) {
	choice := stores.Choose(cfg, quietLog(cmd, cfg))
	if err := choice.Check(); err != nil {
		return restored, err
	}
	lock, err := choice.LockForMigrating()
	if err != nil {
		return restored, err
	}
	defer lock.Close()
	pair, err := choice.Create(ctx)
	if err != nil {
		return restored, err
	}
	defer pair.Close()

	restoration, err := saved.Plan(ctx, pair.Meta, pair.Blobs, cmd.ErrOrStderr())
	switch {
	case errors.Is(err, backup.ErrMetaInUse):
		return restored, fmt.Errorf("%s %w, and restore replaces nothing; move it away, or name an empty database in the config file", pair.MetaName(), err)
	case errors.Is(err, backup.ErrBlobsInUse):
		return restored, fmt.Errorf("%s %w, and restore replaces nothing; move it away, or name another under [blobs]", pair.BlobsName(), err)
	case errors.Is(err, backup.ErrNoContent):
		return restored, fmt.Errorf("%s %w; put your own copy of the content back first, or correct [blobs]", pair.BlobsName(), err)
	case err != nil:
		return restored, err
	}
	if err := pair.Probe(ctx); err != nil {
		return restored, err
	}
	if err := certificates.KeepOwn(saved.Certificate, cfg); err != nil {
		return restored, err
	}
	if restored, err = restoration.Run(ctx); err != nil {
		return restored, err
	}
	return restored, pair.Tie(ctx, restored.Packs)
}
