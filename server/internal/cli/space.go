package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

// withSpace makes a RunE of a function of the live space that the first argument names.
func (p *program) withSpace(run func(cmd *cobra.Command, args []string, meta core.MetaStore, space core.Space) error) func(*cobra.Command, []string) error {
	return p.withMeta(func(cmd *cobra.Command, args []string, meta core.MetaStore) error {
		name, err := auth.SpaceName(args[0])
		if err != nil {
			return err
		}
		space, err := meta.SpaceByName(cmd.Context(), name)
		if errors.Is(err, core.ErrNotFound) {
			return fmt.Errorf("there is no space named %s; `%s` shows which there are", name, p.command("space list"))
		} else if err != nil {
			return err
		}
		return run(cmd, args, meta, space)
	})
}

func (p *program) spaceCreateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "create NAME",
		Short:   "Make a live space, for a team to share",
		Example: "  craft-cloud-server space create studio",
		Args:    oneArg,
		RunE: p.withMeta(func(cmd *cobra.Command, args []string, meta core.MetaStore) error {
			space, err := auth.New(meta, auth.DefaultCost).AddSpace(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Made the live space %s. Give it members with `%s`.\n",
				space.Name, p.command("space grant "+space.Name+" USER --scope write"))
			return nil
		}),
	}
}

type spaceRow struct {
	ID      core.SpaceID `json:"id"`
	Name    string       `json:"name"`
	Members int          `json:"members"`
	Files   int64        `json:"files"`
	Bytes   int64        `json:"bytes"`
	Quota   int64        `json:"quota"` // zero for none
}

func (r spaceRow) cells() []string {
	return []string{r.Name, fmt.Sprint(r.Members), humanize.Comma(r.Files), byteSize(r.Bytes), limit(r.Quota)}
}

func (p *program) spaceListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the live spaces",
		Example: `  craft-cloud-server space list
  craft-cloud-server space list --json`,
		Args: noArgs,
		RunE: p.withMeta(func(cmd *cobra.Command, _ []string, meta core.MetaStore) error {
			spaces, err := liveSpaces(cmd, meta)
			if err != nil {
				return err
			}
			rows := make([]spaceRow, len(spaces))
			for i, space := range spaces {
				members, err := meta.Members(cmd.Context(), space.ID)
				if err != nil {
					return err
				}
				rows[i] = spaceRow{ID: space.ID, Name: space.Name, Members: len(members), Files: space.Tally.Files, Bytes: space.Tally.Bytes, Quota: space.Quota}
			}
			return printListing(cmd.OutOrStdout(), asJSON, "spaces", []string{"NAME", "MEMBERS", "FILES", "SIZE", "QUOTA"}, rows)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// liveSpaces lists them by name.
func liveSpaces(cmd *cobra.Command, meta core.Trees) ([]core.Space, error) {
	spaces, err := meta.Spaces(cmd.Context())
	spaces = slices.DeleteFunc(spaces, func(space core.Space) bool { return !space.Live() })
	slices.SortFunc(spaces, func(a, b core.Space) int { return cmp.Compare(a.Name, b.Name) })
	return spaces, err
}

func (p *program) spaceQuotaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "quota NAME SIZE|none",
		Short: "Limit the size of a live space's files",
		Long: `Limit the size of a live space's files together. They count for no member's own
quota. A space that is over its quota loses nothing, but cannot grow.`,
		Example: `  craft-cloud-server space quota studio 2TiB
  craft-cloud-server space quota studio none`,
		Args: twoArgs,
		RunE: p.withSpace(func(cmd *cobra.Command, args []string, meta core.MetaStore, space core.Space) error {
			quota, err := parseQuota(args[1])
			if err != nil {
				return err
			}
			if err := meta.SetQuota(cmd.Context(), space.ID, quota); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The quota of %s is now %s. Its files take %s.\n", space.Name, limit(quota), byteSize(space.Tally.Bytes))
			return nil
		}),
	}
}

func (p *program) spaceMergeCommand() *cobra.Command {
	var none, defaults bool
	cmd := &cobra.Command{
		Use:   "merge NAME [PATTERN...]",
		Short: "Show or set the files whose edits a live space merges",
		Long: `Show or set the files whose edits a live space merges, line by line. Of any other
file that two people edit at once, both versions are kept.

Patterns match a file's name in any letter case, and replace the whole list. Quote
them, or the shell expands them. A new space merges prose and source code.`,
		Example: `  craft-cloud-server space merge studio
  craft-cloud-server space merge studio '*.md' '*.txt' '*.py'
  craft-cloud-server space merge studio --default`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 1 && (none || defaults) {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			return nil
		},
		RunE: p.withSpace(func(cmd *cobra.Command, args []string, meta core.MetaStore, space core.Space) error {
			patterns := oplog.Merges(args[1:])
			if defaults {
				patterns = oplog.DefaultMerges
			} else if len(patterns) == 0 && !none {
				for pattern := range strings.Lines(space.Merges) {
					fmt.Fprintln(cmd.OutOrStdout(), console.Text(strings.TrimSuffix(pattern, "\n")))
				}
				return nil
			}
			if err := checkMerges(patterns); err != nil {
				return err
			}
			if err := meta.SetMerges(cmd.Context(), space.ID, strings.Join(patterns, "\n")); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s now has %s of files to merge.\n", space.Name, count(int64(len(patterns)), "pattern"))
			return nil
		}),
	}
	cmd.Flags().BoolVar(&none, "none", false, "merge no file")
	cmd.Flags().BoolVar(&defaults, "default", false, "merge what a new space does")
	cmd.MarkFlagsMutuallyExclusive("none", "default")
	return cmd
}

// checkMerges also catches a list that was given as one argument.
func checkMerges(patterns oplog.Merges) error {
	for _, pattern := range patterns {
		if !utf8.ValidString(pattern) || strings.ContainsFunc(pattern, unicode.IsControl) || strings.Contains(pattern, ",") || strings.Contains(pattern, " *.") {
			return fmt.Errorf("%.80q is not one pattern; give each as an argument of its own, as in '*.md' '*.txt'", pattern)
		}
	}
	return patterns.Check()
}

func (p *program) spaceRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Delete a live space with its files and their history, for good",
		Long: `Delete a live space with its files and their history, for good. On a terminal it
asks first. The files on its members' machines stay.`,
		Example: "  craft-cloud-server space remove studio",
		Args:    oneArg,
		RunE: p.withSpace(func(cmd *cobra.Command, _ []string, meta core.MetaStore, space core.Space) error {
			if console.IsTerminal(cmd.InOrStdin()) {
				if err := confirmRemoval(cmd, meta, "the space "+space.Name, space.ID); err != nil {
					return err
				}
			}
			if err := meta.RemoveSpace(cmd.Context(), space.ID); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Removed %s. `%s` frees its storage once the grace has passed, and also runs daily.\n", space.Name, p.command("gc"))
			return nil
		}),
	}
}
