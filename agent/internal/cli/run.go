package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
)

func newRun() *cobra.Command {
	var awaitLogin bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Keep every folder in sync until stopped",
		Long: `Keeps every folder in sync until it is stopped with Ctrl-C. It waits out a server
that is down and a drive that is unplugged, and goes on by itself.`,
		Example: "  craft-cloud-agent run",
		Args:    noArgs,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			logTo := io.Discard
			if log, err := home.OpenLog(); err != nil {
				newLogger(cmd.ErrOrStderr()).Warn("going on without a log file", "error", err)
			} else {
				logTo = log
				defer log.Close()
			}
			return call(cmd, home, logTo, func(c caller) error { return c.Local.Run(c.ctx, awaitLogin) })
		}),
	}
	cmd.Flags().BoolVar(&awaitLogin, "await-login", false, "if not signed in, wait for that; for launchers")
	return cmd
}
