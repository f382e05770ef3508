package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

func newRewind() *cobra.Command {
	var to string
	var yes bool
	cmd := &cobra.Command{
		Use:   "rewind [PATH] --to TIME|CHECKPOINT",
		Short: "Put a folder, or all files, back as they were",
		Long: `Puts a folder, a file or all files back as they were at a time or a checkpoint, on
every machine. What was added since goes to the trash. It shows what will change
and asks first, and afterwards prints the command that undoes it.

A TIME is local, and reads like ` + timeExamples + `.`,
		Example: `  craft-cloud-agent rewind --to "2h ago"
  craft-cloud-agent rewind "shot 12" --to "yesterday 14:03"
  craft-cloud-agent rewind --to "before the recolour" --yes`,
		Args: func(cmd *cobra.Command, args []string) error {
			if to == "" {
				return usageError(cmd, errors.New("rewind needs --to with a time or a checkpoint"))
			}
			return argsBetween(0, 1, "a path that is not empty, or none")(cmd, args)
		},
	}
	cmd.RunE = withAgent(func(c caller, args []string) error {
		at, err := c.locateOrAll(args, c.chosenAlone)
		if err != nil {
			return err
		}
		rewind, err := c.pointIn(at.space, to)
		if err != nil {
			return err
		}
		return c.rewind(at, rewind, func() error {
			if yes {
				return nil
			}
			return askToRewind(cmd.InOrStdin(), cmd.ErrOrStderr())
		})
	})
	cmd.Flags().StringVar(&to, "to", "", "the `TIME` or the checkpoint to go back to")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return inSpace("the only one", cmd)
}

// pointIn reads --to. A checkpoint wins over a time that is written the same.
func (c caller) pointIn(in agent.Space, to string) (agent.Rewinding, error) {
	now := time.Now()
	all, err := control.Checkpoints.Do(c.ctx, c.Conn, in.Name)
	if err != nil || slices.ContainsFunc(all.Checkpoints, func(point core.Checkpoint) bool { return point.Name == norm.NFC.String(to) }) {
		return agent.Rewinding{Checkpoint: to}, err
	}
	at, err := parseTime(to, now)
	if errors.Is(err, errNoTime) {
		err = fmt.Errorf("%q is neither a checkpoint nor a time; see `craft-cloud-agent checkpoint --list`, or write a time like %s", to, timeExamples)
	}
	return agent.Rewinding{Time: at}, err
}

func askToRewind(in io.Reader, prompts io.Writer) error {
	agreed, err := console.Confirm(in, prompts, "Rewind?")
	if !console.IsTerminal(in) {
		fmt.Fprintln(prompts) // no answer was echoed
	}
	if agreed || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return errors.New("nothing was changed by the rewind; answer y, or add --yes to rewind without being asked")
}

func (c caller) rewind(at target, rewind agent.Rewinding, ask func() error) error {
	rewind.Path = at.onDisk
	planned, err := control.Rewind.Do(c.ctx, c.Conn, rewind)
	if err != nil {
		return err
	}
	plan := *planned.Outcome
	what, where := "all files", ""
	if at.path != "" {
		what, where = at.String(), at.word()+" "
	}
	state := "the start, before any file"
	if !plan.To.IsZero() {
		state = "the state of " + localTime(plan.To)
	}
	if c.noteHaste(planned.Hasty); plan.Inexact {
		c.out.line("The state at that very time is no longer kept. The nearest kept one before it is used.")
	}
	if len(plan.Changes)+len(planned.Recalled) == 0 {
		c.out.line("Nothing to rewind: nothing on the server differs from %s.", state)
		c.warnOfSkipped(at, planned.Standing.Skipped)
		return nil
	}
	c.out.line("Rewinding %s to %s: %s.", what, state, cmp.Or(countChanges(plan), "no change on the server"))
	c.out.changes(plan)
	c.out.paths("These deletions wait for approval here, and are called off:", planned.Recalled)
	if err := ask(); err != nil {
		return err
	}
	rewind.Plan = plan.Plan
	done, err := control.Rewind.Do(c.ctx, c.Conn, rewind)
	switch {
	case err != nil:
		return err
	case done.Outcome.Undo == "":
		c.out.line("Rewound.")
	default:
		c.out.line("Rewound. To undo that, run `craft-cloud-agent rewind %s--to %s%s`.", where, console.ShellWord(done.Outcome.Undo), c.home.Flag(at.space))
	}
	c.arrived(at, *done.Standing)
	return nil
}

// changeWords has each kind of change, as a line of a list and as a count say it.
var changeWords = []struct {
	kind        api.ChangeKind
	verb, count string
}{
	{api.ChangeReverted, "revert", "back to earlier content"},
	{api.ChangeRestored, "restore", "out of the trash"},
	{api.ChangeMoved, "move", "moved back"},
	{api.ChangeTrashed, "trash", "to the trash"},
}

func countChanges(outcome api.Outcome) string {
	var parts []string
	for _, words := range changeWords {
		if count := outcome.Counts[words.kind]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, words.count))
		}
	}
	return strings.Join(parts, ", ")
}

func (p printer) changes(outcome api.Outcome) {
	verbs, total := map[api.ChangeKind]string{}, 0
	for _, words := range changeWords {
		verbs[words.kind], total = words.verb, total+outcome.Counts[words.kind]
	}
	shown := outcome.Changes[:min(len(outcome.Changes), listed)]
	for _, change := range shown {
		if change.From != "" {
			p.line("  %-8s %s -> %s", verbs[change.Kind], change.From, change.Path)
		} else {
			p.line("  %-8s %s", verbs[change.Kind], change.Path)
		}
	}
	if total > len(shown) {
		p.line("  and %d more", total-len(shown))
	}
}
