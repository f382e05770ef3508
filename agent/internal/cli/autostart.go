package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/platform/autostart"
	"github.com/craft-cloud/craft-cloud/platform/datadir"
)

func newAutostart() *cobra.Command {
	return &cobra.Command{
		Use:   "autostart [on|off]",
		Short: "Start syncing whenever you log in to this computer",
		Long: `Has the system start "run" whenever you log in to this computer. It is off until
you turn it on. Without on or off, it tells how it stands.

It does not start or stop the agent now.`,
		Example:   "  craft-cloud-agent autostart on\n  craft-cloud-agent autostart",
		ValidArgs: []string{"on", "off"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && !strings.EqualFold(args[0], "on") && !strings.EqualFold(args[0], "off") {
				return usageError(cmd, errors.New("autostart takes on or off"))
			}
			return nil
		},
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, args []string) error {
			entry, err := autostartEntry(home)
			if err != nil {
				return err
			}
			var status autostart.Status
			var now string
			switch {
			case len(args) == 0:
				status, err = entry.Status()
			case strings.EqualFold(args[0], "on"):
				status, err = entry.Enable(cmd.Context())
				now = "Until your next login, `craft-cloud-agent run` does the same."
			default:
				err = entry.Disable(cmd.Context())
				now = "An agent that is running now goes on until you stop it."
			}
			if err != nil {
				return fmt.Errorf("autostart: %w", err)
			}
			printAutostart(printer{cmd.OutOrStdout()}, status, now)
			return nil
		}),
	}
}

func printAutostart(out printer, status autostart.Status, now string) {
	if status.On {
		out.line("Autostart is on: syncing starts when you log in, by %s (%s).", status.By, status.Where)
	} else {
		out.line("Autostart is off.")
	}
	if status.Differs {
		out.line("The entry was edited, or starts another copy of this program. `craft-cloud-agent autostart on` writes it anew.")
	}
	if now != "" {
		out.line("%s", now)
	}
}

// autostartEntry gives each data folder an entry of its own.
func autostartEntry(home agent.Home) (autostart.Entry, error) {
	name := "craft-cloud-agent"
	if usual, _ := datadir.For("craft-cloud"); usual != string(home) {
		hash := sha256.Sum256([]byte(home))
		name += fmt.Sprintf("-%x", hash[:4])
	}
	program, err := lastingPath()
	return autostart.Entry{Name: name, Title: "Craft Cloud", Command: []string{program, "--data-dir", string(home), "run"}, FinalExit: exitNeedsYou}, err
}

// lastingPath prefers the path that this program was called by, since a package
// manager's link outlives the release that it points to.
func lastingPath() (string, error) {
	actual, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program: %w", err)
	}
	if called, err := exec.LookPath(os.Args[0]); err == nil && isSameFile(called, actual) {
		return filepath.Abs(called)
	}
	return actual, nil
}

func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
