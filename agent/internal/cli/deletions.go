package cli

import (
	"cmp"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent/control"
)

func newApprove() *cobra.Command {
	return &cobra.Command{
		Use:   "approve-deletes [SET]",
		Short: "Let the deletions that wait go ahead",
		Long: `Lets the deletions that wait go ahead. The files go to the trash.

An approval covers only the set that it names, or without SET the one that was
last listed. If others wait by now, they are listed, and the exit code is 2.`,
		Example:           "  craft-cloud-agent approve-deletes\n  craft-cloud-agent approve-deletes 3f9a1c04be",
		Args:              argsBetween(0, 1, "the name of a set, or none"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withAgent(func(c caller, args []string) error {
			return c.approve(cmp.Or(append(args, c.home.ShownSet())...))
		}),
	}
}

func (c caller) approve(set string) error {
	verdict, err := control.Approve.Do(c.ctx, c.Conn, control.Deciding{Set: set})
	if err != nil {
		return err
	}
	if verdict.Decided > 0 {
		c.out.line("Approved %s.", english.Plural(verdict.Decided, "deletion", ""))
		c.noteBehind(verdict.Standing)
	}
	return c.finishSync(verdict.Report, verdict.Decided == 0)
}

func newReject() *cobra.Command {
	return &cobra.Command{
		Use:   "reject-deletes",
		Short: "Call off the deletions that wait, and get the files back",
		Long: `Calls off the deletions that wait. Files that were deleted or emptied here come
back from the server, and those that were deleted elsewhere go back to it.`,
		Example: "  craft-cloud-agent reject-deletes",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			verdict, err := control.Reject.Do(c.ctx, c.Conn, control.Deciding{})
			if err != nil {
				return err
			}
			if verdict.Decided == 0 {
				c.out.line("No deletions were waiting.")
				return nil
			}
			c.out.line("Called off %s, so nothing is lost on any machine.", english.Plural(verdict.Decided, "deletion", ""))
			c.noteBehind(verdict.Standing)
			return c.finishSync(verdict.Report, false)
		}),
	}
}
