package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// visit is one command's look at the past.
type visit struct {
	*agent.Past
	ctx        context.Context
	out, notes printer
}

func withPast(run func(v visit, args []string) error) func(*cobra.Command, []string) error {
	return withHome(func(cmd *cobra.Command, home agent.Home, args []string) error {
		past, err := home.Past(cmd.Context(), newLogger(cmd))
		if err != nil {
			return err
		}
		return run(visit{past, cmd.Context(), printer{cmd.OutOrStdout()}, printer{cmd.ErrOrStderr()}}, args)
	})
}

// argsBetween accepts from least to most arguments, none of them empty.
func argsBetween(least, most int, needs string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least, slices.Contains(args, ""):
			return usageError(cmd, fmt.Errorf("%s needs %s", cmd.Name(), needs))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("%s does not take %q; put quotes around what has spaces in it", cmd.Name(), args[most]))
		}
		return nil
	}
}

func (v visit) locate(path string) (core.Path, error) {
	path, err := expandHome(path)
	if err != nil {
		return "", err
	}
	return v.Locate(path)
}

// sendWork comes before a change to the past, so that work done here is part of it.
func (v visit) sendWork() (agent.Standing, error) {
	standing, err := v.SendWork(v.ctx)
	if standing.Behind {
		v.notes.line("The running agent has not finished syncing, so this goes by what the server has now.")
	}
	return standing, err
}

// receive brings a change that the server has made within scope to this disk.
func (v visit) receive(done api.Outcome, scope core.Path) error {
	standing, err := v.Receive(v.ctx, done.Head.Seq)
	if err != nil {
		v.notes.line("That is done on the server, and arrives here with the next sync. This one failed:")
		return err
	}
	if standing.Behind {
		v.out.line("The running agent brings it to this disk; `craft-cloud-agent status` shows how far it is.")
	}
	v.warnOfSkipped(standing, scope)
	standing.Skipped = slices.DeleteFunc(standing.Skipped, func(s engine.Skip) bool { return overlaps(s.Path, scope) })
	if v.out.report(standing.Report); !standing.Behind && v.deletedHere(standing, scope) {
		return errDeletionsWait
	}
	return nil
}
