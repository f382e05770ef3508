package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/server/internal/backup"
	"github.com/craft-cloud/craft-cloud/server/internal/certificates"
)

func (p *program) backupCommand() *cobra.Command {
	var options backup.Options
	cmd := &cobra.Command{
		Use:   "backup DIR",
		Short: "Save the server into a folder, while it runs",
		Long: `Save the server into a folder, while it runs. Each run copies only the packs that
the folder lacks, and replaces the backup there once the new one is whole.

The folder holds every file and the hashes of passwords, unencrypted. It does not
hold the config file.`,
		Example: `  craft-cloud-server backup /mnt/backup/craft-cloud
  craft-cloud-server backup /mnt/backup/metadata --metadata-only --hold 2h`,
		Args: oneArg,
		RunE: interruptible(func(ctx context.Context, cmd *cobra.Command, args []string) error {
			if options.Hold < 0 || cmd.Flags().Changed("hold") && !options.MetadataOnly {
				return usageError(cmd, errors.New("--hold goes with --metadata-only, and cannot be negative"))
			}
			return p.backup(ctx, cmd, args[0], options)
		}),
	}
	cmd.Flags().BoolVar(&options.MetadataOnly, "metadata-only", false, "leave out the content, which you copy yourself afterwards")
	cmd.Flags().DurationVar(&options.Hold, "hold", 6*time.Hour, "with --metadata-only, how long gc then deletes no pack")
	return cmd
}

func (p *program) backup(ctx context.Context, cmd *cobra.Command, dir string, options backup.Options) error {
	cfg, err := p.loadConfig()
	if err != nil {
		return err
	}
	for _, own := range []string{cfg.Blobs.Path, cfg.DataDir} {
		if liesWithin(dir, own) {
			return fmt.Errorf("%s is within the server's own folder %s, and would be lost with it; name a folder elsewhere, best on another drive", dir, own)
		}
	}
	pair, err := p.openStores(ctx, cmd, cfg)
	if err != nil {
		return err
	}
	defer pair.Close()
	source := backup.Source{Meta: pair.Meta, Blobs: pair.Blobs, Mark: pair.Mark}
	if source.Certificate, err = certificates.ReadOwn(cfg); err != nil {
		return err
	}
	folder, err := backup.FolderToWrite(dir)
	if err != nil {
		return fmt.Errorf("back up to %s: %w", dir, err)
	}
	defer folder.Close()
	saved, err := backup.Save(ctx, source, folder, options, cmd.ErrOrStderr())
	if err != nil {
		return fmt.Errorf("back up to %s: %w", dir, err)
	}

	out := cmd.OutOrStdout()
	if options.MetadataOnly {
		fmt.Fprintf(out, "Saved the metadata to %s. Copy %s now: gc deletes no pack until %s.\n", dir, pair.BlobsName(), localTime(time.Now().Add(options.Hold)))
		return nil
	}
	fmt.Fprintf(out, "Saved the server to %s. Copied %d of %s (%s).\n", dir, saved.Copied, count(int64(saved.Packs), "pack"), byteSize(saved.CopiedBytes))
	for _, key := range saved.Damaged {
		fmt.Fprintf(out, "Damaged on the server, and not saved whole: %s\n", key)
	}
	for _, key := range saved.Spared {
		fmt.Fprintf(out, "Damaged on the server; the backup keeps its earlier copy: %s\n", key)
	}
	if damaged := len(saved.Damaged) + len(saved.Spared); damaged > 0 {
		return fmt.Errorf("the server has %s, and all else was saved; `%s` names the files, which agents that have them repair",
			count(int64(damaged), "damaged pack"), p.command("verify"))
	}
	return nil
}

func openBackup(ctx context.Context, dir string) (*backup.Backup, *backup.Folder, error) {
	folder, err := backup.FolderToRead(dir)
	if err != nil {
		return nil, nil, fmt.Errorf("read %s: %w", dir, err)
	}
	saved, err := backup.Open(ctx, folder)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("read %s: %w", dir, err), folder.Close())
	}
	return saved, folder, nil
}
