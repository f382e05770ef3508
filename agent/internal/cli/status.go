package cli

import (
	"encoding/json"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
)

func newStatus() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show what the agent is doing, and what it skips or waits for",
		Example: "  craft-cloud-agent status\n  craft-cloud-agent status --json",
		Args:    cobra.NoArgs,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			status, err := home.Status()
			if err != nil {
				return err
			}
			if !asJSON {
				printStatus(printer{cmd.OutOrStdout()}, status)
				return nil
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(status)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

var headlines = map[agent.State]string{
	agent.Stopped: "Not running: changes wait for `craft-cloud-agent run` or `sync`.",
	agent.Idle:    "Running, with nothing left to do.",
	agent.Syncing: "Syncing.",
	agent.Offline: "Offline, retrying. Your work is kept and syncs once that passes.",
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
		out.line("  Next try:    %s", s.NextTry.Local().Format(time.DateTime))
	}
	if s.NotWatching != "" {
		out.line("  Not watching the folder, so scanning it every minute: %s", s.NotWatching)
	}
	out.line("  Folder:      %s (%s synced)", s.Folder, english.Plural(s.Files, "file", ""))
	out.line("  Account:     %s at %s, on the device %s", s.User, s.Server, s.Device)
	if !s.LastSynced.IsZero() {
		out.line("  Last synced: %s", s.LastSynced.Local().Format(time.DateTime))
	}
	out.report(s.Report)
}
