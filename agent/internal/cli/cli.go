// Package cli is the command line of craft-cloud-agent.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/platform/datadir"
)

// The exit codes.
const (
	exitDone     = 0
	exitTryAgain = 1
	exitApproval = 2
	exitNeedsYou = 3
)

// errDeletionsWait ends a command that has already listed them.
var errDeletionsWait = errors.New("deletions wait for approval")

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	agent.PaceCollector()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals // stopping at any instant is as safe as a crash
		os.Exit(exitTryAgain)
	}()

	err := newRoot().ExecuteContext(ctx)
	if code := exitCode(err); code == exitDone || code == exitApproval {
		return code
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted; nothing is lost")
	}
	fmt.Fprintln(os.Stderr, "craft-cloud-agent:", console.Text(err.Error()))
	return exitCode(err)
}

func exitCode(err error) int {
	switch _, needsYou := errors.AsType[*agent.Problem](err); {
	case err == nil:
		return exitDone
	case errors.Is(err, errDeletionsWait):
		return exitApproval
	case needsYou:
		return exitNeedsYou
	}
	return exitTryAgain
}

// homeCommand is a command that works on the data folder.
type homeCommand func(cmd *cobra.Command, home agent.Home, args []string) error

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "craft-cloud-agent",
		Short: "Keep a folder the same on every machine",
		Long: `Keeps a folder the same on every machine, through your own Craft Cloud server.

Exit codes: 0 done; 1 try again, or mistyped; 2 deletions wait for approval; 3 needs you.`,
		Example: `  craft-cloud-agent login https://nas.local:8420 --user ana
  craft-cloud-agent run
  craft-cloud-agent status`,
		Version:       console.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// Cobra's own refusal of a mistyped command runs over several lines.
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(cmd, fmt.Errorf("there is no command %q", args[0]))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	root.SetFlagErrorFunc(usageError)
	root.PersistentFlags().String("data-dir", "", "where the agent keeps its sign-in and state (default: craft-cloud in your data folder)")
	_ = root.MarkPersistentFlagDirname("data-dir") // the flag exists
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Sync:", []*cobra.Command{newRun(), newSync(), newStatus(), newPause(), newResume(), newLimit(), newSaved(), newVerify()}},
		{"Choose what is on this disk:", []*cobra.Command{newSpaces(), newAdd(), newRemove(), newList(), newPin(), newUnpin(), newHydrate()}},
		{"Decide:", []*cobra.Command{newConflicts(), newResolve(), newApprove(), newReject()}},
		{"Get things back:", []*cobra.Command{newHistory(), newRestore(), newTrash(), newCheckpoint(), newRewind()}},
		{"Set up:", []*cobra.Command{newLogin(), newLogout(), newAutostart(), newDevices(), newPasswd(), newToken(), newKey()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

func withHome(run homeCommand) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		dir := cmd.Flag("data-dir").Value.String()
		if dir == "" {
			if dir, err = datadir.For("craft-cloud"); err != nil {
				return fmt.Errorf("%w; give --data-dir", err)
			}
		}
		if dir, err = absolute(dir); err != nil {
			return err
		}
		return run(cmd, agent.Home(dir), args)
	}
}

// newGroup makes a command that only holds others, and shows the first example of each.
func newGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	examples := make([]string, len(commands))
	for i, command := range commands {
		examples[i], _, _ = strings.Cut(command.Example, "\n")
	}
	group := &cobra.Command{
		Use: name, Short: short, Example: strings.Join(examples, "\n"), Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(commands...)
	return group
}
