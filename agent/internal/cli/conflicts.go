package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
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
			spaces, err := c.chosen()
			if err != nil {
				return err
			}
			all := agent.ConflictList{Conflicts: []agent.ConflictIn{}}
			err = c.inEach(spaces, func(in agent.Space) error {
				list, err := control.Conflicts.Do(c.ctx, c.Conn, in.Name)
				if len(list.Conflicts) > 0 && !asJSON {
					if len(spaces) > 1 {
						c.heading(in, len(all.Conflicts) == 0)
					}
					c.conflicts(in, list)
				}
				all.Conflicts = append(all.Conflicts, list.Conflicts...)
				return err
			})
			switch {
			case err != nil:
			case asJSON:
				return printJSON(c.out.w, all)
			case len(all.Conflicts) == 0:
				c.out.line("There are no conflicts.")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return inSpace("all", cmd)
}

func (c caller) conflicts(in agent.Space, list agent.ConflictList) {
	var all []engine.Conflict
	for _, conflict := range list.Conflicts {
		all = append(all, conflict.Conflict)
	}
	copies, others := byCopy(all)
	for _, conflict := range copies {
		mine, theirs := sides(conflict)
		c.out.line("%s", conflict.Original)
		c.out.table([][]string{describeSide(in, "mine", mine), describeSide(in, "theirs", theirs)})
	}
	if len(copies) > 0 {
		c.out.line("")
		c.out.line("Open both, then keep one; the other stays in history. For example:")
		c.out.line("  craft-cloud-agent resolve %s --keep mine", console.ShellWord(in.OnDisk(copies[0].Path)))
		c.out.line("To keep both, rename the copy.")
	}
	c.sideless(in, others)
}

// byCopy parts the conflicts that made a copy from the other kinds.
func byCopy(all []engine.Conflict) (copies, others []engine.Conflict) {
	for _, conflict := range all {
		if conflict.Kind == "" {
			copies = append(copies, conflict)
		} else {
			others = append(others, conflict)
		}
	}
	return copies, others
}

var whatHappened = map[oplog.ConflictKind]string{
	oplog.ConflictOverlap: "had the same lines changed twice at once, and now has both texts; edit it to keep what you want",
	oplog.ConflictMove:    "was moved to two places at once, and is in one of them; move it if that is the wrong one",
	oplog.ConflictCycle:   "was not moved, as another move at the same time would have put it inside itself; move it where it belongs",
	oplog.ConflictRevived: "was deleted while someone worked on it or in it, so it stays; delete it again if it should go",
	oplog.ConflictName:    "was given a name that something else got first, so it has this one; rename it",
}

func (c caller) sideless(in agent.Space, conflicts []engine.Conflict) {
	if len(conflicts) == 0 {
		return
	}
	c.out.list("Changed in two places at once, with nothing lost:", len(conflicts), func(i int) string {
		return string(conflicts[i].Path) + " " + whatHappened[conflicts[i].Kind]
	})
	c.out.line("To accept one as it is, run for example `craft-cloud-agent resolve %s`.", console.ShellWord(in.OnDisk(conflicts[0].Path)))
}

func sides(conflict engine.Conflict) (mine, theirs core.Path) {
	if conflict.Mine {
		return conflict.Path, conflict.Original
	}
	return conflict.Original, conflict.Path
}

func describeSide(in agent.Space, whose string, path core.Path) []string {
	_, name := path.Split()
	switch info, err := os.Lstat(in.OnDisk(path)); {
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
		Use:   "resolve PATH [--keep mine|theirs]",
		Short: "End a conflict by keeping one side",
		Long: `Ends a conflict on every machine. PATH is the file or its conflict copy, and
"conflicts" shows which of the two is mine. The one that is kept takes the
file's name. The other can be had back with "history" or "trash".

A live space also has conflicts that make no copy. Without --keep, one of those
is accepted as it is.`,
		Example: "  craft-cloud-agent resolve poster.psd --keep mine\n  craft-cloud-agent resolve notes.md",
		Args: func(cmd *cobra.Command, args []string) error {
			if keep = strings.ToLower(keep); cmd.Flags().Changed("keep") && keep != "mine" && keep != "theirs" {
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
			switch {
			case done.Conflict.Kind != "":
				c.out.line("Accepted %s as it is.", done.Conflict.Path)
			case done.Conflict.Mine == (keep == "mine"):
				c.out.line("Kept %s as %s. The other is in its history.", keep, done.Conflict.Original)
			default:
				c.out.line("Kept %s as %s. The other is in the trash.", keep, done.Conflict.Original)
			}
			c.noteBehind(done.Standing)
			return nil
		}),
	}
	cmd.Flags().StringVar(&keep, "keep", "", "the side to keep: mine or theirs")
	_ = cmd.RegisterFlagCompletionFunc("keep", cobra.FixedCompletions([]string{"mine", "theirs"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}
