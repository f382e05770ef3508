package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

func newStatus() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show what the agent is doing, and what it skips or waits for",
		Example: "  craft-cloud-agent status\n  craft-cloud-agent status --json",
		Args:    noArgs,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			status, err := home.Status()
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), statusJSON{status, adviseOn(status.Burst)})
			}
			printStatus(printer{cmd.OutOrStdout()}, status)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// statusJSON is a status whose burst comes with what to do about it.
type statusJSON struct {
	agent.Status
	Burst *burstAdvice `json:"burst,omitempty"`
}

type listing interface {
	statusJSON | api.History | api.Trash | api.Checkpoints
}

// printJSON also escapes what JSON allows and a terminal would act on.
func printJSON[L listing](w io.Writer, value L) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, r := range string(data) + "\n" {
		if char := string(r); r > '~' && console.Text(char) != char {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteString(char) // Flush reports a failure
		}
	}
	return out.Flush()
}

var headlines = map[agent.State]string{
	agent.Stopped: "Not running: changes wait for `craft-cloud-agent run` or `sync`.",
	agent.Idle:    "Running, with nothing left to do.",
	agent.Syncing: "Syncing.",
	agent.Offline: "Offline, retrying. Your work is kept, and syncs once the error below has passed.",
	agent.Paused:  "Paused. Nothing is synced or deleted meanwhile.",
}

func printStatus(out printer, s agent.Status) {
	out.line("%s", headlines[s.State])
	if s.Problem != nil {
		out.line("  Problem:     %s", s.Problem.Error())
	}
	if s.Error != "" {
		out.line("  Last error:  %s", s.Error)
	}
	if !s.NextTry.IsZero() {
		out.line("  Next try:    %s", localTime(s.NextTry))
	}
	if s.Polling != "" {
		out.line("  Polling for changes, so they are noticed later: %s", s.Polling)
	}
	out.line("  Folder:      %s (%s synced)", s.Folder, english.Plural(s.Files, "file", ""))
	out.line("  Account:     %s at %s, on the device %s", s.User, s.Server, s.Device)
	if !s.LastSynced.IsZero() {
		out.line("  Last synced: %s", localTime(s.LastSynced))
	}
	out.report(s.Report)
}
