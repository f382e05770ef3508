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
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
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
	cmd.RunE = withPast(func(v visit, args []string) error {
		rewind, err := v.target(to)
		if err == nil && len(args) > 0 {
			rewind.Path, err = v.locate(args[0])
		}
		if err != nil {
			return err
		}
		return v.rewind(rewind, func(question string) error {
			if yes {
				return nil
			}
			return askToRewind(cmd.InOrStdin(), cmd.ErrOrStderr(), question)
		})
	})
	cmd.Flags().StringVar(&to, "to", "", "the `TIME` or the checkpoint to go back to")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// target reads --to. A checkpoint wins over a time that is written the same.
func (v visit) target(to string) (api.Rewind, error) {
	now := time.Now()
	all, err := v.Checkpoints(v.ctx)
	if err != nil || slices.ContainsFunc(all, func(c core.Checkpoint) bool { return c.Name == norm.NFC.String(to) }) {
		return api.Rewind{Checkpoint: to}, err
	}
	at, err := parseTime(to, now)
	if errors.Is(err, errNoTime) {
		err = fmt.Errorf("%q is neither a checkpoint nor a time; see `craft-cloud-agent checkpoint --list`, or write a time like %s", to, timeExamples)
	}
	return api.Rewind{Time: at}, err
}

func askToRewind(in io.Reader, prompts io.Writer, question string) error {
	agreed, err := console.Confirm(in, prompts, question)
	if !console.IsTerminal(in) {
		fmt.Fprintln(prompts) // no answer was echoed
	}
	if agreed || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return errors.New("nothing was changed by the rewind; answer y, or add --yes to rewind without being asked")
}

func (v visit) rewind(rewind api.Rewind, ask func(question string) error) error {
	standing, err := v.sendWork()
	if err != nil {
		return err
	}
	plan, err := v.PlanRewind(v.ctx, rewind)
	if err == nil && v.deletedHere(standing, rewind.Path) {
		if standing, err = v.sendDeletions(standing.PendingDeletes, rewind, ask); err == nil {
			plan, err = v.PlanRewind(v.ctx, rewind)
		}
	}
	if err != nil {
		return err
	}
	what, where := "all files", ""
	if rewind.Path != "" {
		what, where = string(rewind.Path), shellWord(v.OnDisk(rewind.Path))+" "
	}
	state := "the start, before any file"
	if !plan.To.IsZero() {
		state = "the state of " + localTime(plan.To)
	}
	if plan.Inexact {
		v.out.line("The state at that very time is no longer kept. The nearest kept one before it is used.")
	}
	if len(plan.Changes) == 0 {
		v.out.line("Nothing to rewind: nothing on the server differs from %s.", state)
		v.warnOfSkipped(standing, rewind.Path)
		return nil
	}
	v.out.line("Rewinding %s to %s: %s.", what, state, countChanges(plan))
	v.out.changes(plan)
	if err := ask("Rewind?"); err != nil {
		return err
	}
	done, err := v.Rewind(v.ctx, rewind, plan)
	if err != nil {
		return err
	}
	v.out.line("Rewound. To undo that, run `craft-cloud-agent rewind %s--to %s`.", where, shellWord(done.Undo))
	return v.receive(done, rewind.Path)
}

// sendDeletions makes deletions that wait part of what a rewind undoes. A set is approved
// as a whole, so one that reaches beyond the rewind is left to the user.
func (v visit) sendDeletions(set *engine.DeleteSet, rewind api.Rewind, ask func(question string) error) (agent.Standing, error) {
	again := "rewind "
	if rewind.Path != "" {
		again += shellWord(v.OnDisk(rewind.Path)) + " "
	}
	again += "--to " + shellWord(cmp.Or(rewind.Checkpoint, rewind.Time.Format(time.RFC3339Nano)))
	if slices.ContainsFunc(set.Paths, func(path core.Path) bool { return !isWithin(path, rewind.Path) }) {
		return agent.Standing{}, v.approveFirst(set, again)
	}
	v.out.paths("These deletions wait for approval. They must reach the server's history before a rewind can undo them:", set.Paths)
	if err := ask("Send them, and go on to the rewind?"); err != nil {
		return agent.Standing{}, err
	}
	standing, err := v.SendDeletions(v.ctx, set.Set)
	switch {
	case err != nil:
	case standing.Behind:
		err = fmt.Errorf("the running agent is still sending those deletions; once `craft-cloud-agent status` says idle, run `craft-cloud-agent %s`", again)
	case v.deletedHere(standing, rewind.Path):
		err = v.approveFirst(standing.PendingDeletes, again)
	}
	return standing, err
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
