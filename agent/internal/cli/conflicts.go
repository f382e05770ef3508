package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

func newConflicts() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "conflicts",
		Short:   "List the files that were changed on two machines at once",
		Example: "  craft-cloud-agent conflicts\n  craft-cloud-agent conflicts --json",
		Args:    noArgs,
		RunE: withAgent(func(c caller, _ []string) error {
			list, err := control.Conflicts.Do(c.ctx, c.Conn, "")
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(c.out.w, list)
			case len(list.Conflicts) == 0:
				c.out.line("There are no conflicts.")
				return nil
			}
			account, err := c.home.Account()
			for _, conflict := range list.Conflicts {
				mine, theirs := sides(conflict)
				c.out.line("%s", conflict.Original)
				c.out.table([][]string{describeSide(account, "mine", mine), describeSide(account, "theirs", theirs)})
			}
			c.out.line("")
			c.out.line("Open both, then keep one; the other stays in history. For example:")
			c.out.line("  craft-cloud-agent resolve %s --keep mine", console.ShellWord(account.OnDisk(list.Conflicts[0].Path)))
			c.out.line("To keep both, rename the copy.")
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func sides(conflict engine.ConflictCopy) (mine, theirs core.Path) {
	if conflict.Mine {
		return conflict.Path, conflict.Original
	}
	return conflict.Original, conflict.Path
}

func describeSide(account agent.Account, whose string, path core.Path) []string {
	_, name := path.Split()
	switch info, err := os.Lstat(account.OnDisk(path)); {
	case err != nil:
		return []string{"  " + whose, "not here", "", name}
	case info.IsDir():
		return []string{"  " + whose, "a folder", "", name}
	default:
		return []string{"  " + whose, localTime(info.ModTime()), size(info.Size()), name}
	}
}

func newResolve() *cobra.Command {
	var keep string
	cmd := &cobra.Command{
		Use:   "resolve PATH --keep mine|theirs",
		Short: "End a conflict by keeping one side",
		Long: `Ends a conflict on every machine. PATH is the file or its conflict copy, and
"conflicts" shows which of the two is mine. The one that is kept takes the
file's name. The other can be had back with "history" or "trash".`,
		Example: "  craft-cloud-agent resolve poster.psd --keep mine",
		Args: func(cmd *cobra.Command, args []string) error {
			if keep = strings.ToLower(keep); keep != "mine" && keep != "theirs" {
				return usageError(cmd, errors.New("resolve needs --keep mine or --keep theirs"))
			}
			return argsBetween(1, 1, "the path of a file or of its conflict copy")(cmd, args)
		},
		RunE: withAgent(func(c caller, args []string) error {
			at, err := c.locate(args[0])
			if err != nil {
				return err
			}
			done, err := control.Resolve.Do(c.ctx, c.Conn, control.Resolving{Path: at.onDisk, Keep: keep})
			if err != nil {
				return err
			}
			other := "in the trash"
			if done.Conflict.Mine == (keep == "mine") {
				other = "in its history"
			}
			c.out.line("Kept %s as %s. The other is %s.", keep, done.Conflict.Original, other)
			c.noteBehind(done.Standing)
			return nil
		}),
	}
	cmd.Flags().StringVar(&keep, "keep", "", "the side to keep: mine or theirs")
	_ = cmd.RegisterFlagCompletionFunc("keep", cobra.FixedCompletions([]string{"mine", "theirs"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}
