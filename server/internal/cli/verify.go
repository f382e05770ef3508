package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/server/internal/backup"
	"github.com/craft-cloud/craft-cloud/server/internal/verify"
)

func (p *program) verifyCommand() *cobra.Command {
	var dir string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify [--backup DIR]",
		Short: "Check every stored byte, and name the files that are damaged",
		Long: `Check every stored byte against its hash, and name the files that are damaged.

It works while the server runs, and exits with 1 if anything is damaged or missing.
The next sync of an agent that has those bytes repairs them.`,
		Example: `  craft-cloud-server verify
  craft-cloud-server verify --backup /mnt/backup/craft-cloud`,
		Args: noArgs,
		RunE: interruptible(func(ctx context.Context, cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("backup") {
				return verifyBackup(ctx, cmd, dir, asJSON)
			}
			return p.verifyStores(ctx, cmd, asJSON)
		}),
	}
	cmd.Flags().StringVar(&dir, "backup", "", "check the backup in `DIR` instead, with no need of a config or stores")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (p *program) verifyStores(ctx context.Context, cmd *cobra.Command, asJSON bool) error {
	cfg, err := p.loadConfig()
	if err != nil {
		return err
	}
	pair, err := p.openStores(ctx, cmd, cfg)
	if err != nil {
		return err
	}
	defer pair.Close()
	report, err := verify.Run(ctx, pair.Meta, pair.Blobs, pair.Mark, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	if err := printReport(cmd.OutOrStdout(), report, asJSON); err != nil || report.Sound() {
		return err
	}
	if len(report.Files) == 0 {
		return fmt.Errorf("%s; gc removes what no version needs, once the grace has passed", describeDamage(report))
	}
	return fmt.Errorf("%s; the next sync of an agent that has those bytes repairs them. Then run this again", describeDamage(report))
}

func verifyBackup(ctx context.Context, cmd *cobra.Command, dir string, asJSON bool) error {
	saved, folder, err := openBackup(ctx, dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	report, err := checkInScratch(ctx, saved, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if !asJSON {
		fmt.Fprintf(out, "The backup is from %s.\n", localTime(saved.Created))
		if saved.MetadataOnly {
			fmt.Fprintln(out, "Its metadata is intact. It holds no content.")
			return nil
		}
	}
	if err := printReport(out, report, asJSON); err != nil || report.Sound() {
		return err
	}
	return fmt.Errorf("in the backup, %s; once the server passes `verify`, delete the damaged packs from %s and run `backup` again", describeDamage(report), dir)
}

func checkInScratch(ctx context.Context, saved *backup.Backup, log io.Writer) (_ verify.Report, err error) {
	dir, err := os.MkdirTemp("", "craft-cloud-verify-")
	if err != nil {
		return verify.Report{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	scratch, err := sqlite.Open(ctx, filepath.Join(dir, "meta.db"))
	if err != nil {
		return verify.Report{}, err
	}
	defer scratch.Close()
	return saved.Check(ctx, scratch, log)
}

type damagedRow verify.File

func (r damagedRow) cells() []string {
	return []string{holder(r.User, r.Space), r.Path, string(r.Standing), localTime(r.Time)}
}

func printReport(out io.Writer, report verify.Report, asJSON bool) error {
	if asJSON {
		return printJSON(out, report)
	}
	fmt.Fprintf(out, "Checked %s and %s (%s).\n", count(report.Versions, "version"), count(report.Blobs, "blob"), byteSize(report.Bytes))
	if report.Cleared > 0 {
		fmt.Fprintf(out, "%s flagged as damaged proved intact.\n", count(report.Cleared, "blob"))
	}
	if report.Sound() {
		fmt.Fprintln(out, "Nothing is damaged or missing.")
	}
	for _, key := range report.Packs {
		fmt.Fprintf(out, "Damaged or gone: %s\n", key)
	}
	if len(report.Files) == 0 {
		return nil
	}
	rows := make([]damagedRow, len(report.Files))
	for i, file := range report.Files {
		rows[i] = damagedRow(file)
	}
	return printListing(out, false, "files", []string{"USER", "PATH", "VERSION", "SAVED"}, rows)
}

func describeDamage(report verify.Report) string {
	if len(report.Files) == 0 {
		return count(report.Damaged, "damaged blob") + " that no version needs"
	}
	return english.Plural(len(report.Files), "version", "") + " cannot be read"
}
