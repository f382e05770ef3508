package cli

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/engine"
)

func newApprove() *cobra.Command {
	return inSpace("the one where deletions wait", &cobra.Command{
		Use:   "approve-deletes [SET]",
		Short: "Let the deletions that wait go ahead",
		Long: `Lets the deletions that wait go ahead. The files go to the trash.

An approval covers only the set that it names, or without SET the one that was
last listed. If others wait by now, they are listed, and the exit code is 2.`,
		Example:           "  craft-cloud-agent approve-deletes\n  craft-cloud-agent approve-deletes 3f9a1c04be",
		Args:              argsBetween(0, 1, "the name of a set, or none"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withAgent(func(c caller, args []string) error {
			return c.approve(cmp.Or(args...))
		}),
	})
}

// whereDeletionsWait returns the space that a decision on a set, which may be empty, is about.
func (c caller) whereDeletionsWait(set string) (agent.Space, error) {
	spaces, err := c.chosen()
	if err != nil {
		return agent.Space{}, err
	}
	status, err := control.Status.Do(c.ctx, c.Conn, "")
	if err != nil {
		return agent.Space{}, err
	}
	var waiting []agent.Space
	for _, s := range status.Spaces {
		sets := slices.DeleteFunc([]*engine.DeleteSet{s.PendingDeletes, s.HeldDeletes}, func(d *engine.DeleteSet) bool { return d == nil })
		if c.named == "" && slices.ContainsFunc(sets, func(d *engine.DeleteSet) bool { return d.Set == set }) {
			return s.Space, nil
		}
		if len(sets) > 0 && slices.Contains(spaces, s.Space) {
			waiting = append(waiting, s.Space)
		}
	}
	if len(waiting) == 0 {
		return spaces[0], nil
	}
	return only(waiting)
}

// approve takes no name for the set that was last shown.
func (c caller) approve(set string) error {
	in, err := c.whereDeletionsWait(set)
	if err != nil {
		return err
	}
	verdict, err := control.Approve.Do(c.ctx, c.Conn, control.Deciding{Space: in.Name, Set: cmp.Or(set, c.home.ShownSet(in))})
	if err != nil {
		return err
	}
	if verdict.Decided > 0 {
		c.out.line("Approved %s.", english.Plural(verdict.Decided, "deletion", ""))
		c.noteBehind(verdict.Standing)
	}
	return c.finishSync(in, verdict.Report, verdict.Decided == 0)
}

func newReject() *cobra.Command {
	return inSpace("the one where deletions wait", &cobra.Command{
		Use:   "reject-deletes",
		Short: "Call off the deletions that wait, and get the files back",
		Long: `Calls off the deletions that wait. Files that were deleted or emptied here come
back from the server, and those that were deleted elsewhere go back to it.`,
		Example: "  craft-cloud-agent reject-deletes",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			in, err := c.whereDeletionsWait("")
			if err != nil {
				return err
			}
			verdict, err := control.Reject.Do(c.ctx, c.Conn, control.Deciding{Space: in.Name})
			if err != nil {
				return err
			}
			if verdict.Decided == 0 {
				c.out.line("No deletions were waiting.")
				return nil
			}
			c.out.line("Called off %s, so nothing is lost on any machine.", english.Plural(verdict.Decided, "deletion", ""))
			c.noteBehind(verdict.Standing)
			return c.finishSync(in, verdict.Report, false)
		}),
	})
}
