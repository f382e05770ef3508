package cli

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent/control"
)

func newSaved() *cobra.Command {
	return &cobra.Command{
		Use:   "saved PATH...",
		Short: "Tell the running agent that a save is finished",
		Long: `Tells the running agent that a file or a bundle has been saved and closed, so that
it goes up at once, without the usual wait for it to be still. It is for apps and scripts.`,
		Example: "  craft-cloud-agent saved poster.psd",
		Args:    argsBetween(1, math.MaxInt, "the path of what was saved"),
		RunE: withAgent(func(c caller, args []string) error {
			var hint control.Hint
			for _, arg := range args {
				at, err := c.locate(arg)
				if err != nil {
					return err
				}
				hint.Paths = append(hint.Paths, at.onDisk)
			}
			answer, err := control.Saved.Do(c.ctx, c.Conn, hint)
			if err == nil && !answer.Taken {
				c.notes.line("The agent is busy, paused or not running, so that goes up later.")
			}
			return err
		}),
	}
}
