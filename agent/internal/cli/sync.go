package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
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
		Long: `Syncs every space until there is nothing left to do and the server has it all,
then exits. It does so during a pause too.

Many deletions at once wait for approval while all else syncs. They are listed
under the name of their set, and the exit code is 2.`,
		Example: "  craft-cloud-agent sync\n  craft-cloud-agent sync --approve-deletes=3f9a1c04be",
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 1 && approve == lastShown:
				return fmt.Errorf("name the set after an equals sign: --approve-deletes=%s", args[0])
			case approve == "" && cmd.Flags().Changed("approve-deletes"):
				return errors.New("--approve-deletes= names no set; `craft-cloud-agent status` shows the one that waits")
			}
			return noArgs(cmd, args)
		},
		RunE: withAgent(func(c caller, _ []string) error {
			_, atWork := c.home.Endpoint()
			switch {
			case !atWork || approve == "":
				return c.sync(approve)
			case approve == lastShown:
				return c.approve("")
			}
			return c.approve(approve)
		}),
	}
	cmd.Flags().StringVar(&approve, "approve-deletes", "", "let the deletions in `SET` go; alone, those that were last listed")
	cmd.Flag("approve-deletes").NoOptDefVal = lastShown
	return cmd
}

func (c caller) sync(approve string) error {
	spaces, err := c.home.Spaces()
	if err != nil {
		return err
	}
	var sets []string
	if approve == lastShown {
		for _, in := range spaces {
			sets = append(sets, c.home.ShownSet(in))
		}
	} else if approve != "" {
		sets = []string{approve}
	}
	outcomes, err := c.Local.Sync(c.ctx, slices.DeleteFunc(sets, func(set string) bool { return set == "" }))
	if err != nil {
		return err
	}
	missed := approve != "" && !slices.ContainsFunc(outcomes, func(o agent.Outcome) bool { return o.Approved })
	var worst error
	for i, outcome := range outcomes {
		if err = outcome.Err; len(outcomes) > 1 {
			c.heading(outcome.Space, i == 0)
		}
		if err == nil {
			c.out.line("Sent %s; received %s.", sentIn(outcome), outcome.Received.String())
			c.cloudOnly(outcome.Space, outcome.CloudOnly)
			err = c.finishSync(outcome.Space, outcome.Report, missed)
		} else if len(outcomes) > 1 {
			c.out.line("Not synced.")
			err = fmt.Errorf("%s: %w", outcome.Space.Name, err)
		}
		worst = c.worse(worst, err)
	}
	return worst
}

func sentIn(outcome agent.Outcome) string {
	belated := english.Plural(outcome.Belated, "change", "") + " from the outbox"
	switch {
	case outcome.Belated == 0:
		return outcome.Sent.String()
	case outcome.Sent == (engine.Changed{}):
		return belated
	}
	return belated + ", " + outcome.Sent.String()
}

func (c caller) finishSync(in agent.Space, report engine.Report, approvalMissed bool) error {
	waiting := report.PendingDeletes != nil
	switch {
	case approvalMissed && (waiting || report.HeldDeletes != nil):
		c.out.line("Nothing was approved: check the list below, and name its set.")
		waiting = true
	case approvalMissed:
		c.out.line("No deletions were waiting.")
	}
	if c.report(in, report); waiting {
		return errDeletionsWait
	}
	return nil
}
