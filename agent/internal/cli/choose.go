package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
)

const spaceFlag = "space"

// inSpace gives a command --space. Otherwise says what it does outside every synced folder.
func inSpace(otherwise string, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String(spaceFlag, "", "the `NAME` of the space (default: the working folder's, or else "+otherwise+")")
	_ = cmd.RegisterFlagCompletionFunc(spaceFlag, cobra.NoFileCompletions) // the flag exists
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if flag := cmd.Flag(spaceFlag); flag.Changed && agent.SpaceName(flag.Value.String()) == "" {
			return usageError(cmd, errors.New("--space needs a name"))
		}
		return nil
	}
	return cmd
}

// chosen returns the space that --space names, or else the working folder's, or else them all.
func (c caller) chosen() ([]agent.Space, error) {
	if c.named != "" {
		named, err := c.home.Space(c.named)
		return []agent.Space{named}, err
	}
	if here, err := c.locate("."); err == nil {
		return []agent.Space{here.space}, nil
	}
	return c.home.Spaces()
}

// chosenOrFirst is for a command that changes nothing.
func (c caller) chosenOrFirst() (agent.Space, error) {
	spaces, err := c.chosen()
	if err != nil {
		return agent.Space{}, err
	}
	if len(spaces) > 1 {
		c.notes.line("This is about the space %s. For another, run it inside that one's folder.", spaces[0].Name)
	}
	return spaces[0], nil
}

// chosenAlone is for a command that must not guess.
func (c caller) chosenAlone() (agent.Space, error) {
	spaces, err := c.chosen()
	if err != nil {
		return agent.Space{}, err
	}
	return only(spaces)
}

func only(spaces []agent.Space) (agent.Space, error) {
	if len(spaces) == 1 {
		return spaces[0], nil
	}
	var flags []string
	for _, s := range spaces {
		flags = append(flags, "--space "+s.Name)
	}
	return agent.Space{}, fmt.Errorf("say which space: add %s, or run this inside its folder", english.WordSeries(flags, "or"))
}

// inEach goes on after a space has failed, and returns the failure that most needs the user.
func (c caller) inEach(spaces []agent.Space, do func(agent.Space) error) (worst error) {
	for _, s := range spaces {
		err := do(s)
		if err != nil && len(spaces) > 1 {
			err = fmt.Errorf("%s: %w", s.Name, err)
		}
		worst = c.worse(worst, err)
	}
	return worst
}

// worse returns the failure that decides the exit code, and prints the other.
func (c caller) worse(a, b error) error {
	rank := func(err error) int {
		return slices.Index([]int{exitDone, exitApproval, exitTryAgain, exitNeedsYou}, exitCode(err))
	}
	if rank(b) > rank(a) {
		a, b = b, a
	}
	if rank(b) > rank(errDeletionsWait) && c.ctx.Err() == nil {
		c.notes.line("craft-cloud-agent: %v", b)
	}
	return a
}

// heading starts one space's part of the output.
func (c caller) heading(in agent.Space, first bool) {
	if !first {
		c.out.line("")
	}
	c.out.line("== %s, in %s", in.Name, in.Folder)
}
