package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

func newRestore() *cobra.Command {
	var as string
	var all bool
	cmd := &cobra.Command{
		Use:   "restore PATH [VERSION]",
		Short: "Bring back an earlier version, or something from the trash",
		Long: `With a VERSION from "history", makes that the file's newest version. What the file
held until now stays in its history.

Without one, takes a file or folder out of the trash. A folder comes back with
what was deleted along with it.

With --as, saves a copy instead and changes nothing else.`,
		Example: `  craft-cloud-agent restore poster.psd 5c1e09ab
  craft-cloud-agent restore poster.psd 5c1e09ab --as ~/Desktop/old-poster.psd
  craft-cloud-agent restore "shot 12"`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch copying := cmd.Flags().Changed("as"); {
			case copying && as == "":
				return usageError(cmd, errors.New("--as needs the path of a new file"))
			case all && (copying || len(args) > 1):
				return usageError(cmd, errors.New("--all is for a folder, and goes with neither VERSION nor --as"))
			}
			return argsBetween(1, 2, "a path, and perhaps a version")(cmd, args)
		},
		RunE: withAgent(func(c caller, args []string) error {
			at, err := c.locate(args[0])
			in := agent.Restoring{Path: at.onDisk, Version: cmp.Or(args[1:]...), All: all}
			if err == nil && as != "" {
				in.As, err = absolute(as)
			}
			if err != nil {
				return err
			}
			done, err := control.Restore.Do(c.ctx, c.Conn, in)
			if err == nil && as != "" {
				c.out.line("Saved the version of %s as %s.", localTime(done.Version.Time), in.As)
			} else if err == nil {
				c.restored(at, done)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&as, "as", "", "save a copy as the new `FILE`, anywhere; without VERSION, of the latest")
	cmd.Flags().BoolVar(&all, "all", false, "for a folder, also bring back what was deleted from it at other times")
	return cmd
}

func (c caller) restored(at target, done agent.BroughtBack) {
	c.noteHaste(done.Hasty)
	switch outcome := done.Outcome; {
	case done.Version != nil:
		c.out.line("Restored %s to its version of %s.", at, localTime(done.Version.Time))
		// Its own name may have been taken.
		if !slices.ContainsFunc(outcome.Changes, func(change api.Change) bool { return change.Path == at.path }) {
			c.out.changes(*outcome)
		}
	case outcome != nil && len(outcome.Changes) > 0:
		c.out.line("Restored from the trash:")
		if c.out.changes(*outcome); outcome.Left > 0 {
			c.out.line("The trash still has %s deleted from it at other times. To get those too, run `craft-cloud-agent restore %s --all`.",
				english.Plural(outcome.Left, "item", ""), at.word())
		}
	case len(done.Recalled) == 0:
		c.out.line("The trash has nothing from %s.", at.onDisk)
	default:
		c.out.line("Restored %s.", at)
	}
	c.out.paths("These were deleted here and waited for approval. They come back too:", done.Recalled)
	c.arrived(at, *done.Standing)
}

func (c caller) noteHaste(hasty bool) {
	if hasty {
		c.notes.line("The running agent has not finished syncing, so this goes by what the server has now.")
	}
}

// arrived says how much of a change to the past has reached this disk.
func (c caller) arrived(scope target, standing agent.Standing) {
	c.noteBehind(standing)
	standing.Skipped = c.warnOfSkipped(scope, standing.Skipped)
	c.report(scope.space, standing.Report)
}

// warnOfSkipped names what a change to the past does not reach on this disk, and returns the other skips.
func (c caller) warnOfSkipped(scope target, skips []engine.Skip) []engine.Skip {
	within, others := skipsAt(skips, scope.path)
	c.out.skips("Not put back on this disk, since they are skipped and so stay as they are here:", within)
	return others
}
