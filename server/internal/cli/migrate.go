package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/server/internal/certificates"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/migrate"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

func (p *program) migrateCommand() *cobra.Command {
	var target program
	var skipDamaged bool
	cmd := &cobra.Command{
		Use:   "migrate --to OTHER_CONFIG",
		Short: "Copy the server to other stores",
		Long: `Copy the server to the stores that another config file names, and verify the copy.

Stop serve first, on every machine. The two files may share one of their stores; the
others must be empty, so do not run init on them. Nothing is deleted from the source.
If it is cut short, run it again: it goes on where it stopped.

Agents stay signed in, and upload nothing again.`,
		Example: "  craft-cloud-server migrate --to new.toml && craft-cloud-server serve --config new.toml",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if target.configPath == "" {
				return usageError(cmd, errors.New("name the new stores' config file with --to OTHER_CONFIG"))
			}
			from, err := p.loadConfig()
			if err != nil {
				return err
			}
			to, err := config.Load(target.configPath)
			if errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("there is no config file %s; copy %s to it, and edit its [meta] and [blobs]", target.configPath, p.configPath)
			} else if err != nil {
				return err
			}
			if err := checkOwner(to.DataDir); err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			if err := p.migrate(ctx, cmd, from, to, skipDamaged); err != nil && ctx.Err() != nil {
				return errors.New("interrupted; run the same command again to go on")
			} else if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Copied and verified. Start the server on its new stores:\n  %s\n\nDo not serve %s again: what it stored then would be missing from the new stores.\n",
				target.command("serve"), p.configPath)
			return nil
		},
	}
	cmd.Flags().StringVar(&target.configPath, "to", "", "the config `FILE` of the new stores")
	cmd.Flags().BoolVar(&skipDamaged, "skip-damaged", false, "finish although packs are damaged or gone; the versions in them stay unreadable")
	return cmd
}

func (p *program) migrate(ctx context.Context, cmd *cobra.Command, from, to config.Config, skipDamaged bool) error {
	oldStores, newStores := stores.Choose(from, quietLog(cmd, from)), stores.Choose(to, quietLog(cmd, to))
	if oldStores.SameMeta(newStores) && oldStores.SameBlobs(newStores) {
		return errors.New("both config files name the same stores, so there is nothing to migrate")
	}
	if table, found := oldStores.OtherPlugin(newStores); found && sameFolder(from.DataDir, to.DataDir) {
		return fmt.Errorf("the two plugins under [%s] would share one private folder in %s; give the new config another data_dir", table, to.DataDir)
	}
	if err := newStores.Check(); err != nil {
		return err
	}
	source, err := oldStores.Open(ctx)
	if err != nil {
		return p.suggestInit(err)
	}
	defer source.Close()
	lock, err := oldStores.LockForMigrating()
	if err != nil {
		return err
	}
	defer lock.Close()
	if !sameFolder(from.DataDir, to.DataDir) {
		lock, err := newStores.LockForMigrating()
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	target, err := newStores.Create(ctx)
	if err != nil {
		return err
	}
	defer target.Close()

	migration, err := migrate.Plan(ctx, source, target, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	if err := certificates.CarryOwn(from, to); err != nil {
		return err
	}
	migration.SkipDamaged = skipDamaged
	return migration.Run(ctx)
}
