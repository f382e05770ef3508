package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
)

func newPause() *cobra.Command {
	return &cobra.Command{
		Use:     "pause",
		Short:   "Stop syncing until you resume",
		Long:    `Stops all transfers at once. The pause lasts until "resume", even if the agent is started again.`,
		Example: "  craft-cloud-agent pause",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			_, err := control.Pause.Do(c.ctx, c.Conn, control.Nothing{})
			if err == nil {
				c.out.line("Paused. New work stays on this disk alone until `craft-cloud-agent resume`.")
			}
			return err
		}),
	}
}

func newResume() *cobra.Command {
	return &cobra.Command{
		Use:     "resume",
		Short:   "Go on syncing after a pause",
		Long:    `Ends a pause. An agent that is offline, or held up by a problem, tries again at once.`,
		Example: "  craft-cloud-agent resume",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			if _, err := control.Resume.Do(c.ctx, c.Conn, control.Nothing{}); err != nil {
				return err
			}
			if _, atWork := c.home.Endpoint(); atWork {
				c.out.line("Resumed.")
			} else {
				c.out.line("No longer paused. The agent is not running; `craft-cloud-agent run` starts it.")
			}
			return nil
		}),
	}
}

func newLimit() *cobra.Command {
	return &cobra.Command{
		Use:   "limit [RATE]",
		Short: "Limit how fast files travel",
		Long: `Limits sending and receiving to RATE each, at once and from then on. "off" ends
the limit. Without RATE, shows it.`,
		Example:           "  craft-cloud-agent limit 2MiB\n  craft-cloud-agent limit 10Mbit\n  craft-cloud-agent limit off",
		Args:              argsBetween(0, 2, "a rate such as 2MiB, or off"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withAgent(func(c caller, args []string) error {
			rate, err := c.limit(strings.Join(args, " "))
			switch {
			case err != nil:
			case rate == 0:
				c.out.line("There is no limit.")
			default:
				c.out.line("The limit is %s each way.", agent.FormatRate(rate))
			}
			return err
		}),
	}
}

func (c caller) limit(typed string) (bytesPerSecond int64, err error) {
	if typed == "" {
		status, err := control.Status.Do(c.ctx, c.Conn, "")
		if err == nil && status.Warning != "" {
			err = errors.New(status.Warning)
		}
		return status.Limit, err
	}
	limit, err := control.Limit.Do(c.ctx, c.Conn, control.Limiting{Rate: typed})
	return limit.BytesPerSecond, err
}
