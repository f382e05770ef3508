package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
)

func newVerify() *cobra.Command {
	return inSpace("all", &cobra.Command{
		Use:   "verify",
		Short: "Check what this machine knows against the server",
		Long: `Checks what this machine knows of a space against the server, and changes no file.
For a live space it compares digests of every change, and for the personal one
each name, place and version. A difference exits 3.`,
		Example: "  craft-cloud-agent verify\n  craft-cloud-agent verify --space studio",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			spaces, err := c.chosen()
			if err != nil {
				return err
			}
			return c.inEach(spaces, func(in agent.Space) error {
				verified, err := control.Verify.Do(c.ctx, c.Conn, control.Choosing{Space: in.Name})
				if err == nil {
					c.out.line("%s: %s.", in.Name, verified.Summary)
				}
				return err
			})
		}),
	})
}

func newHydrate() *cobra.Command {
	return inSpace("every live one", &cobra.Command{
		Use:   "hydrate",
		Short: "Fetch all of a live space, for a long time offline",
		Long: `Fetches a live space's whole log and its current content into the data folder.
From then on there is no limit to the work that can be recorded offline.`,
		Example: "  craft-cloud-agent hydrate\n  craft-cloud-agent hydrate --space studio",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			spaces, err := c.chosen()
			if err != nil {
				return err
			}
			if len(spaces) > 1 {
				spaces = slices.DeleteFunc(spaces, func(s agent.Space) bool { return !s.Live() })
			}
			return c.inEach(spaces, func(in agent.Space) error {
				_, err := control.Hydrate.Do(c.ctx, c.Conn, control.Choosing{Space: in.Name})
				if err == nil {
					c.out.line("All of %s is on this machine, and it has no offline limit.", in.Name)
				}
				return err
			})
		}),
	})
}
