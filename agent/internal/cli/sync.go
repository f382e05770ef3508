package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/engine"
)

// lastShown is the value of a bare --approve-deletes.
const lastShown = "shown"

func newSync() *cobra.Command {
	var approve string
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Sync until there is nothing left to do, then exit",
		Long: `Syncs until there is nothing left to do, then exits.

Many deletions at once wait for approval while all else syncs. They are listed
under the name of their set, and the exit code is 2. An approval covers only the
set that it names, and also works while "run" is running.`,
		Example: "  craft-cloud-agent sync\n  craft-cloud-agent sync --approve-deletes=3f9a1c04be",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && approve == lastShown {
				return fmt.Errorf("name the set after an equals sign: --approve-deletes=%s", args[0])
			}
			return noArgs(cmd, args)
		},
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			out, approving := printer{cmd.OutOrStdout()}, cmd.Flags().Changed("approve-deletes")
			if approving {
				if approve == "" {
					return errors.New("--approve-deletes= names no set; `craft-cloud-agent status` shows the one that waits")
				}
				if approve == lastShown {
					approve = home.ShownSet()
				}
				if home.Running() {
					return approveRunning(out, home, approve)
				}
			}
			outcome, err := home.Sync(cmd.Context(), approve, newLogger(cmd))
			if err != nil {
				return err
			}
			out.line("Sent %s; received %s.", outcome.Sent.String(), outcome.Received.String())
			return finishSync(out, outcome.Report, approving && !outcome.Approved)
		}),
	}
	cmd.Flags().StringVar(&approve, "approve-deletes", "", "let the deletions in `SET` go; alone, those that were last listed")
	cmd.Flag("approve-deletes").NoOptDefVal = lastShown
	return cmd
}

func approveRunning(out printer, home agent.Home, set string) error {
	switch approved, err := home.Approve(set); {
	case err != nil:
		return err
	case approved:
		out.line("Approved. The running agent lets those deletions go in a moment.")
		return nil
	}
	status, err := home.Status()
	if err != nil {
		return err
	}
	return finishSync(out, status.Report, true)
}

func finishSync(out printer, report engine.Report, approvalMissed bool) error {
	waiting := report.PendingDeletes != nil
	switch {
	case approvalMissed && (waiting || report.HeldDeletes != nil):
		out.line("Nothing was approved: check the list below, and name its set.")
		waiting = true
	case approvalMissed:
		out.line("No deletions were waiting.")
	}
	if out.report(report); waiting {
		return errDeletionsWait
	}
	return nil
}

func newRun() *cobra.Command {
	return &cobra.Command{
		Use:   "run",
		Short: "Keep the folder in sync until stopped",
		Long: `Keeps the folder in sync until it is stopped with Ctrl-C. It waits out a server
that is down and a drive that is unplugged, and goes on by itself.`,
		Example: "  craft-cloud-agent run",
		Args:    noArgs,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			return home.Run(cmd.Context(), newLogger(cmd))
		}),
	}
}
