package cli

import (
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/engine"
)

func newList() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "ls [PATH]",
		Short: "List what the server has, with sizes and what is cloud-only",
		Long: `Lists a folder as the server has it. Without PATH that is the working folder if it
is inside a synced folder, and else the top of the space.`,
		Example: "  craft-cloud-agent ls\n  craft-cloud-agent ls ~/Craft\\ Cloud/Film --json",
		Args:    argsBetween(0, 1, "a path that is not empty, or none"),
		RunE: withAgent(func(c caller, args []string) error {
			if _, err := c.locate("."); err == nil {
				args = append(args, ".")
			}
			at, err := c.locateOrAll(args, c.chosenOrFirst)
			if err != nil {
				return err
			}
			listing, err := control.List.Do(c.ctx, c.Conn, at.onDisk)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(c.out.w, listing)
			case !listing.Dir:
				listing.Entries = []engine.Entry{listing.Entry}
			case len(listing.Entries) == 0:
				c.out.line("The server has nothing in %s.", at)
				return nil
			}
			rows := [][]string{{"KEPT", "SIZE", "FILES", "NAME"}}
			for _, entry := range listing.Entries {
				_, name := entry.Path.Split()
				files := ""
				if entry.Dir {
					name, files = name+"/", strconv.Itoa(entry.Files)
				}
				rows = append(rows, []string{string(entry.Kept), size(entry.Size), files, name})
			}
			c.out.table(rows)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return inSpace("the first", cmd)
}

func newPin() *cobra.Command {
	return &cobra.Command{
		Use:     "pin PATH",
		Short:   "Keep a folder or a file on this disk",
		Long:    `Keeps a folder or a file on this disk, with all that is in it. It may be inside a cloud-only folder.`,
		Example: "  craft-cloud-agent pin ~/Craft\\ Cloud/Film\n  craft-cloud-agent pin \"Film/shot 12\"",
		Args:    argsBetween(1, 1, "the path of a folder or a file"),
		RunE: withAgent(func(c caller, args []string) error {
			_, _, err := c.keep(args[0], engine.KeptHere, "Pinned %s: it is kept on this disk.")
			return err
		}),
	}
}

func newUnpin() *cobra.Command {
	return &cobra.Command{
		Use:   "unpin PATH",
		Short: "Free this disk of a folder or a file, which stays on the server",
		Long: `Makes a folder or a file cloud-only, with all that is in it. Other machines keep theirs.

Work that has not synced goes up first, and a file leaves this disk only once the
server has confirmed that it has all of it. What is ignored or skipped stays.`,
		Example: "  craft-cloud-agent unpin ~/Craft\\ Cloud/Film",
		Args:    argsBetween(1, 1, "the path of a folder or a file"),
		RunE: withAgent(func(c caller, args []string) error {
			at, done, err := c.keep(args[0], engine.KeptCloudOnly, "Unpinned %s: it is cloud-only.")
			if !done {
				return err
			}
			if _, err := os.Lstat(at.onDisk); err == nil && at.path != "" {
				c.out.line("What the server does not have stays on this disk. `craft-cloud-agent status --ignored %s` lists what is ignored.", at.word())
			}
			return nil
		}),
	}
}

func (c caller) keep(typed string, kept engine.Kept, outcome string) (at target, done bool, err error) {
	if at, err = c.locate(typed); err != nil {
		return at, false, err
	}
	standing, err := control.Keep.Do(c.ctx, c.Conn, control.Keeping{Path: at.onDisk, Kept: kept})
	if err != nil {
		return at, false, err
	}
	c.out.line(outcome, at)
	behind := c.noteBehind(standing)
	skips, _ := skipsAt(standing.Skipped, at.path)
	c.out.skips("Skipped:", skips)
	return at, !behind, nil
}
