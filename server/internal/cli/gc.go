package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/collect"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/retention"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

type gcFlags struct{ dryRun, adopt, asJSON bool }

func (p *program) gcCommand() *cobra.Command {
	var flags gcFlags
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Thin old history, empty old trash, and free the space",
		Long: `Thin old history and empty old trash, as [retention] says, and then delete the
content that nothing refers to any more.

serve does this by itself once a day. It is safe while clients work, and safe to interrupt.`,
		Example: `  craft-cloud-server gc --dry-run
  craft-cloud-server gc`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.gc(cmd, flags) },
	}
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "change nothing, and say what would be freed")
	cmd.Flags().BoolVar(&flags.adopt, "adopt", false, "declare an older copy of the database the right one, and delete all content that it does not know")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON")
	return cmd
}

func (p *program) gc(cmd *cobra.Command, flags gcFlags) error {
	cfg, err := p.loadConfig()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	pair, err := p.openStores(ctx, cmd, cfg)
	if err != nil {
		return err
	}
	defer pair.Close()
	lock, err := pair.LockForServing()
	if err != nil {
		return err
	}
	defer lock.Close()
	defer keepHeapTight()()

	options := collectOptions(cfg, pair)
	options.DryRun, options.Adopt, options.Progress = flags.dryRun, flags.adopt, cmd.ErrOrStderr()
	report, err := collect.Run(ctx, pair.Meta, pair.Blobs, options)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted; the next run does the rest")
	} else if errors.Is(err, core.ErrNoSpace) {
		err = fmt.Errorf("%w\ngc needs a little room to work in; free a few MiB on that drive by other means, and run it again", err)
	}
	if err != nil && report == (collect.Report{}) {
		return err
	}
	return errors.Join(err, printCollected(cmd.OutOrStdout(), report, flags))
}

func collectOptions(cfg config.Config, pair *stores.Pair) collect.Options {
	windows := cfg.Retention
	return collect.Options{
		Retention: retention.Policy{All: time.Duration(windows.All), Hourly: time.Duration(windows.Hourly), Daily: time.Duration(windows.Daily)},
		Grace:     time.Duration(cfg.GC.Grace),
		Mark:      pair.Mark,
	}
}

func printCollected(out io.Writer, r collect.Report, flags gcFlags) error {
	if flags.asJSON {
		return printJSON(out, struct {
			DryRun bool  `json:"dry_run"`
			Freed  int64 `json:"bytes_freed"`
			collect.Report
		}{flags.dryRun, r.Freed(), r})
	}
	count := func(n int, thing string) string { return english.Plural(n, thing, "") }
	size := func(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
	var text strings.Builder
	if flags.dryRun {
		fmt.Fprintf(&text, "Would free %s. Nothing was changed.\n", size(r.Freed()))
	} else {
		fmt.Fprintf(&text, "Freed %s.\n", size(r.Freed()))
	}
	fmt.Fprintf(&text, "  History: %s thinned, %s dropped, %s expired\n", count(r.Commits, "commit"), count(r.States, "old state"), count(r.Checkpoints, "automatic checkpoint"))
	fmt.Fprintf(&text, "  Trash:   %s purged\n", count(r.Purged, "item"))
	fmt.Fprintf(&text, "  Content: %s and %s no longer needed\n", count(r.Manifests, "manifest"), count(r.Chunks, "chunk"))
	fmt.Fprintf(&text, "  Packs:   %d deleted (%s), %d written (%s)\n", r.PacksDeleted, size(r.BytesDeleted), r.PacksWritten, size(r.BytesWritten))
	if r.BytesHeld > 0 {
		fmt.Fprintf(&text, "A backup is running, so %s stays until the next gc after it.\n", size(r.BytesHeld))
	}
	if r.PacksDamaged > 0 {
		fmt.Fprintf(&text, "Damage kept %s from being rewritten; run `verify`.\n", count(r.PacksDamaged, "pack"))
	}
	text.WriteString(describeLost(r.PacksLost))
	_, err := io.WriteString(out, text.String())
	return err
}

func describeLost(packs int) string {
	if packs == 0 {
		return ""
	}
	return fmt.Sprintf("Found %s gone or cut short. Agents that have those bytes repair them, and `verify` names the files.\n", english.Plural(packs, "pack", ""))
}

// collectDaily returns once ctx has ended.
func collectDaily(ctx context.Context, cfg config.Config, pair *stores.Pair, log hclog.Logger) {
	options := collectOptions(cfg, pair)
	options.Gentle = true
	run := func(ctx context.Context) error {
		defer releaseMemory()
		defer keepHeapTight()()
		began := time.Now()
		report, err := collect.Run(ctx, pair.Meta, pair.Blobs, options)
		warnOfLost(log, report.PacksLost)
		if errors.Is(err, collect.ErrStaleDatabase) {
			return errors.Join(err, reconcile(ctx, pair, log))
		}
		if err != nil {
			return err
		}
		log.Info("collected garbage", "bytes_freed", report.Freed(), "bytes_held_by_backup", report.BytesHeld,
			"packs_damaged", report.PacksDamaged, "took", time.Since(began).Round(time.Millisecond))
		if report.BytesHeld > 0 { // or a backup at the same hour each day would keep them for ever
			return errHeld
		}
		return nil
	}
	collect.Daily(ctx, pair.Meta, run, func(err error) {
		if !errors.Is(err, errHeld) {
			log.Error("the daily gc failed, and is tried again within the hour", "error", err)
		}
	})
}

var errHeld = errors.New("a backup holds packs")
