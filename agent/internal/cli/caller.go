package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// caller is one command's way to the agent, and to the user.
type caller struct {
	control.Conn
	ctx        context.Context
	home       agent.Home
	out, notes printer
	named      string // by --space
}

// withAgent shows the progress of whatever the command syncs in this process.
func withAgent(run func(c caller, args []string) error) func(*cobra.Command, []string) error {
	return withHome(func(cmd *cobra.Command, home agent.Home, args []string) error {
		return call(cmd, home, io.Discard, func(c caller) error { return run(c, args) })
	})
}

func call(cmd *cobra.Command, home agent.Home, log io.Writer, run func(caller) error) error {
	screen := newDisplay(cmd.ErrOrStderr())
	local := agent.New(home, newLogger(screen, log), control.Listen)
	ctx, cancel := context.WithCancel(cmd.Context())
	var watching sync.WaitGroup
	watching.Go(func() { _ = local.Watch(ctx, func() error { return nil }, screen.show) }) // until ctx ends
	defer screen.clear()
	defer watching.Wait()
	defer cancel()
	named, _ := cmd.Flags().GetString(spaceFlag) // not every command has it
	return run(caller{control.Conn{Local: local}, ctx, home, printer{screen.after(cmd.OutOrStdout())}, printer{screen}, named})
}

// target is a path that the user has typed.
type target struct {
	space  agent.Space
	path   core.Path
	onDisk string
}

func (t target) String() string { return cmp.Or(string(t.path), "the synced folder") }

// word is the path for a command that the user can paste.
func (t target) word() string { return console.ShellWord(t.onDisk) }

func (c caller) locate(typed string) (target, error) {
	typed, err := absolute(typed)
	if err != nil {
		return target{}, err
	}
	in, path, err := c.home.Locate(typed)
	if err == nil && c.named != "" && agent.SpaceName(c.named) != in.Name {
		err = fmt.Errorf("%s is in the space %s, not in %s; leave out --space", typed, in.Name, c.named)
	}
	return target{in, path, in.OnDisk(path)}, err
}

// locateOrAll takes no argument for the whole folder of the chosen space.
func (c caller) locateOrAll(args []string, choose func() (agent.Space, error)) (target, error) {
	if len(args) > 0 {
		return c.locate(args[0])
	}
	in, err := choose()
	return target{space: in, onDisk: in.Folder}, err
}

var whyBehind = map[agent.State]string{
	agent.Syncing: "The running agent is at work on it; `craft-cloud-agent status` shows how far it is.",
	agent.Offline: "That is carried out here once the server can be reached, by `craft-cloud-agent run` or `sync`.",
	agent.Paused:  "Syncing is paused, so that is carried out here once it goes on; `craft-cloud-agent status` says more.",
}

// noteBehind says why a change has not reached this disk yet, and reports whether it has not.
func (c caller) noteBehind(standing agent.Standing) bool {
	if standing.Behind != "" {
		c.out.line("%s", whyBehind[standing.Behind])
	}
	return standing.Behind != ""
}

// skipsAt parts the skips that bear on a path from the others.
func skipsAt(all []engine.Skip, path core.Path) (at, others []engine.Skip) {
	for _, skip := range all {
		if names.IsWithin(skip.Path, path) || names.IsWithin(path, skip.Path) {
			at = append(at, skip)
		} else {
			others = append(others, skip)
		}
	}
	return at, others
}
